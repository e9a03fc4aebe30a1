#include "opweave/Support/Files.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <filesystem>

namespace opweave {
namespace {

namespace fs = llvm::sys::fs;

std::atomic<bool> handlesSignals = false;

void beginTemporary(llvm::StringRef path) {
  if (handlesSignals)
    llvm::sys::RemoveFileOnSignal(path);
}

void endTemporary(llvm::StringRef path) {
  std::ignore = fs::remove(path);
  if (handlesSignals)
    llvm::sys::DontRemoveFileOnSignal(path);
}

void checkWrite(const std::string &path, std::error_code error) {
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
  if (path.empty() || path.is_absolute() || *path.begin() == "..")
    fail("the path '{}' must lie inside the folder '{}'", relative, folder.empty() ? "." : folder);
  return (folder / path).string();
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
  // A device or a pipe is written to, never replaced.
  if (fs::exists(path) && !fs::is_regular_file(path))
    return streamToFile(path, [&](llvm::raw_ostream &stream) { stream << contents; });
  llvm::SmallString<128> draft;
  int descriptor = -1;
  checkWrite(path, fs::createUniqueFile(path + ".%%%%%%.tmp", descriptor, draft));
  beginTemporary(draft);
  llvm::scope_exit removeDraft([&] { endTemporary(draft); });
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << contents;
  stream.close();
  checkWrite(path, takeError(stream));
  // A file that is a mount point cannot be replaced.
  if (fs::rename(draft, path))
    checkWrite(path, fs::copy_file(draft, path));
}

void checkNotTheModel(const std::string &model, const std::string &output) {
  if (fs::equivalent(model, output))
    fail("{}: the output would replace the model; choose another name", output);
}

void removeFilesOnSignals() { handlesSignals = true; }

TemporaryFile::TemporaryFile(llvm::StringRef extension) {
  llvm::SmallString<128> name;
  if (std::error_code error = fs::createTemporaryFile("opweave", extension, name))
    fail("cannot create a temporary file: {}; set TMPDIR to a writable folder", error.message());
  filePath = name.str();
  beginTemporary(filePath);
}

TemporaryFile::~TemporaryFile() { endTemporary(filePath); }

} // namespace opweave
