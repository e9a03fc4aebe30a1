#include "opweave/Support/Files.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <random>

namespace opweave {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral kDescriptors = "/proc/self/fd/";

std::atomic<bool> handlesSignals = false;

std::string pathOf(int descriptor) { return kDescriptors.str() + std::to_string(descriptor); }

[[noreturn]] void failOnTemporaryFile(std::error_code error) {
  llvm::SmallString<128> folder;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  fail("cannot write a temporary file in {}: {}; set TMPDIR to a writable folder with room",
       folder.c_str(), error.message());
}

void checkWrite(const std::string &path, std::error_code error) {
  if (error && path.starts_with(kDescriptors))
    failOnTemporaryFile(error);
  if (error)
    fail("{}: cannot write the file: {}", path, error.message());
}

/// A stream that is destroyed with an error still set aborts the process.
std::error_code takeError(llvm::raw_fd_ostream &stream) {
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

/// A device, a pipe or a file that is already open, such as standard output.
bool isStream(llvm::StringRef path) {
  return (fs::exists(path) && !fs::is_regular_file(path)) || path.starts_with(kDescriptors) ||
         path.starts_with("/dev/fd/") || path == "/dev/stdout" || path == "/dev/stderr";
}

/// The next contents of a file. It gets a name only when it is whole, so a process that is killed
/// leaves nothing. Some file systems, such as NFS, need the name from the start.
class Draft {
public:
  explicit Draft(const std::string &path) : path(path) {
    std::filesystem::path folder = std::filesystem::path(path).parent_path() / ".";
    name = folder / fmt::format(".opweave-{:08x}.tmp", std::random_device()());
    descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kPermissions);
    if (descriptor >= 0)
      return;
    descriptor = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kPermissions);
    check(descriptor);
    hasName = true;
    if (handlesSignals)
      llvm::sys::RemoveFileOnSignal(name);
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() {
    if (descriptor >= 0)
      close(descriptor);
    if (hasName)
      unlink(name.c_str());
  }

  void write(llvm::StringRef contents) const {
    llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
    stream << contents;
    checkWrite(path, takeError(stream));
  }

  void replaceFile() {
    if (!hasName)
      check(
          linkat(AT_FDCWD, pathOf(descriptor).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW));
    hasName = true;
    check(close(std::exchange(descriptor, -1)));
    // A file that is a mount point cannot be replaced.
    if (fs::rename(name, path))
      checkWrite(path, fs::copy_file(name, path));
  }

private:
  static constexpr mode_t kPermissions = 0666;

  void check(int result) const {
    if (result < 0)
      checkWrite(path, llvm::errnoAsErrorCode());
  }

  std::string path, name;
  int descriptor;
  bool hasName = false;
};

} // namespace

std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    fail("{}: cannot read the file: {}", path, buffer.getError().message());
  return std::move(*buffer);
}

std::string pathInside(const std::string &folder, const std::string &relative) {
  std::filesystem::path path = std::filesystem::path(relative).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      relative.find('\0') != std::string::npos)
    fail("the path '{}' must lie inside the folder '{}'", relative.c_str(),
         folder.empty() ? "." : folder);
  return (folder / path).string();
}

// A link in a downloaded folder must not put another of the user's files into the artifact. A cache
// such as Hugging Face's links the model too, and keeps both files in one place.
std::string fileBeside(const std::string &model, const std::string &relative) {
  using std::filesystem::canonical;
  std::filesystem::path folder = std::filesystem::path(model).parent_path();
  std::string path = pathInside(folder, relative);
  std::error_code error;
  std::filesystem::path target = canonical(path, error);
  if (error)
    fail("cannot read {}: {}", path, error.message());
  auto isIn = [&](const std::filesystem::path &place) {
    return !place.empty() && std::ranges::mismatch(place, target).in1 == place.end();
  };
  if (!isIn(canonical(folder / ".", error)) && !isIn(canonical(model, error).parent_path()))
    fail("{} is a link, and must lie inside the folder of the model; copy the file there", path);
  if (!std::filesystem::is_regular_file(target, error))
    fail("cannot read {}: it is not a regular file", path);
  return path;
}

void streamToFile(const std::string &path,
                  const std::function<void(llvm::raw_pwrite_stream &)> &write) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  checkWrite(path, error);
  write(stream);
  checkWrite(path, takeError(stream));
}

void writeFile(const std::string &path, llvm::StringRef contents) {
  if (isStream(path))
    return streamToFile(path, [&](llvm::raw_ostream &stream) { stream << contents; });
  Draft draft(path);
  draft.write(contents);
  draft.replaceFile();
}

void checkNotTheModel(const std::string &model, const std::string &output) {
  if (fs::equivalent(model, output))
    fail("{}: the output would replace the model; choose another name", output);
}

void removeFilesOnSignals() { handlesSignals = true; }

TemporaryFile::TemporaryFile(llvm::StringRef extension) {
  llvm::SmallString<128> name;
  if (std::error_code error = fs::createTemporaryFile("opweave", extension, descriptor, name))
    failOnTemporaryFile(error);
  unlink(name.c_str());
  filePath = pathOf(descriptor);
}

TemporaryFile::~TemporaryFile() { close(descriptor); }

} // namespace opweave
