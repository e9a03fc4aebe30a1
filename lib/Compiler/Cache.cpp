// An entry is the file KEY.so. It appears by a rename, and is never written again. Readers hold it
// open, so removing it harms no one, and nothing needs a lock.
#include "opweave/Compiler/Cache.h"

#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace opweave {
namespace {

namespace fs = llvm::sys::fs;

constexpr uint32_t kDefaultMegabytes = 4096;
/// Entries and their drafts. Nothing else in the folder is ever removed.
constexpr const char *kOwnNames = "^[0-9a-f]{64}\\.so(\\.[0-9a-f]+\\.tmp)?$";

void check(std::error_code error) {
  if (error)
    throw Error(error.message());
}

/// Entries are native code, so no one else may have been able to write them.
bool isPrivate(const std::string &path) {
  fs::file_status status;
  return !fs::status(path, status) && status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_write | fs::others_write)) == fs::no_perms;
}

bool isWhole(const std::string &path) {
  return !llvm::errorToBool(llvm::object::ObjectFile::createObjectFile(path).takeError());
}

std::optional<ArtifactFile> find(const std::string &path) {
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  ArtifactFile entry(descriptor);
  if (descriptor < 0 || !isPrivate(entry.path()) || !isWhole(entry.path()))
    return std::nullopt;
  // The time of an entry is that of its last use.
  futimens(descriptor, nullptr);
  return entry;
}

ArtifactFile writeUnnamed(ArtifactWriter write) {
  TemporaryFile artifact("so");
  write(artifact.path());
  int descriptor = -1;
  if (std::error_code error = fs::openFileForRead(artifact.path(), descriptor))
    fail("{}: cannot read the file: {}", artifact.path(), error.message());
  return ArtifactFile(descriptor);
}

class CompileCache {
public:
  static std::optional<CompileCache> fromEnvironment();

  ArtifactFile findOrWrite(const std::string &key, ArtifactWriter write,
                           std::string &warning) const;

private:
  CompileCache(std::string folder, uint64_t maxBytes)
      : folder(std::move(folder)), maxBytes(maxBytes) {}

  void prepare() const;
  void store(const ArtifactFile &artifact, const std::string &path) const;
  void shrinkTo(uint64_t bytes) const;

  std::string folder;
  uint64_t maxBytes;
};

std::optional<CompileCache> CompileCache::fromEnvironment() {
  uint32_t megabytes = kDefaultMegabytes;
  std::string size = llvm::sys::Process::GetEnv("OPWEAVE_CACHE_MB").value_or("");
  if (!size.empty() && llvm::StringRef(size).getAsInteger(10, megabytes))
    fail("OPWEAVE_CACHE_MB is '{}'; set it to a whole number, or to 0 for no cache", size);
  llvm::SmallString<128> folder(llvm::sys::Process::GetEnv("OPWEAVE_CACHE_DIR").value_or(""));
  if (folder.empty() && llvm::sys::path::cache_directory(folder))
    llvm::sys::path::append(folder, "opweave");
  if (megabytes == 0 || folder.empty())
    return std::nullopt;
  return CompileCache(std::string(folder), uint64_t{megabytes} << 20);
}

ArtifactFile CompileCache::findOrWrite(const std::string &key, ArtifactWriter write,
                                       std::string &warning) const {
  auto attempt = [&](auto &&action) {
    try {
      action();
      return true;
    } catch (const Error &error) {
      warning = fmt::format("cannot use the compile cache {}: {}; set OPWEAVE_CACHE_DIR to another "
                            "folder, or OPWEAVE_CACHE_MB to 0",
                            folder, error.what());
      return false;
    }
  };
  if (!attempt([&] { prepare(); }))
    return writeUnnamed(write);
  std::string path = folder + "/" + key + ".so";
  if (std::optional<ArtifactFile> entry = find(path))
    return std::move(*entry);
  ArtifactFile artifact = writeUnnamed(write);
  attempt([&] { store(artifact, path); });
  return artifact;
}

void CompileCache::prepare() const {
  check(fs::create_directories(folder, /*IgnoreExisting=*/true, fs::owner_all));
  if (!isPrivate(folder))
    fail("it holds native code, and other users can write to it");
}

void CompileCache::store(const ArtifactFile &artifact, const std::string &path) const {
  uint64_t bytes = 0;
  check(fs::file_size(artifact.path(), bytes));
  if (bytes > maxBytes)
    return;
  shrinkTo(maxBytes - bytes);
  llvm::SmallString<128> draft;
  int descriptor = -1;
  check(fs::createUniqueFile(path + ".%%%%%%%%.tmp", descriptor, draft, fs::OF_None,
                             fs::owner_read | fs::owner_write));
  ArtifactFile file(descriptor);
  llvm::FileRemover removeDraft(draft);
  check(fs::copy_file(artifact.path(), descriptor));
  // After a power cut, the name must not be there without the contents.
  if (fdatasync(descriptor) != 0)
    check(llvm::errnoAsErrorCode());
  // Another process that needed the room may have removed the draft.
  if (std::error_code error = fs::rename(draft, path);
      error != std::errc::no_such_file_or_directory)
    check(error);
  // Others may have stored entries meanwhile.
  shrinkTo(maxBytes);
}

void CompileCache::shrinkTo(uint64_t bytes) const {
  struct Entry {
    llvm::sys::TimePoint<> used;
    uint64_t bytes;
    std::string path;
  };
  std::vector<Entry> entries;
  llvm::Regex ownNames(kOwnNames);
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error))
    if (auto status = file->status();
        status && ownNames.match(llvm::sys::path::filename(file->path())))
      entries.push_back({status->getLastModificationTime(), status->getSize(), file->path()});
  check(error);
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry &entry : entries) {
    total += entry.bytes;
    if (total > bytes)
      check(fs::remove(entry.path));
  }
}

} // namespace

ArtifactFile::~ArtifactFile() {
  if (descriptor >= 0)
    close(descriptor);
}

std::string ArtifactFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor); }

ArtifactFile obtainArtifact(Compilation &compilation, const Options &options, bool usesCache,
                            ArtifactWriter write, std::string &warning) {
  std::optional<CompileCache> cache = usesCache ? CompileCache::fromEnvironment() : std::nullopt;
  return cache ? cache->findOrWrite(cacheKey(compilation, options), write, warning)
               : writeUnnamed(write);
}

} // namespace opweave
