#include "opweave/Support/Files.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <filesystem>

namespace opweave {
namespace {

namespace fs = llvm::sys::fs;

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
  llvm::Expected<fs::TempFile> draft = fs::TempFile::create(path + ".%%%%%%.tmp");
  if (!draft)
    return checkWrite(path, llvm::errorToErrorCode(draft.takeError()));
  llvm::raw_fd_ostream stream(draft->FD, /*shouldClose=*/false);
  stream << contents;
  std::error_code error = takeError(stream);
  std::error_code closing = llvm::errorToErrorCode(error ? draft->discard() : draft->keep(path));
  checkWrite(path, error ? error : closing);
}

TemporaryFile::TemporaryFile(llvm::StringRef extension) {
  llvm::SmallString<128> name;
  if (std::error_code error = fs::createTemporaryFile("opweave", extension, name))
    fail("cannot create a temporary file: {}; set TMPDIR to a writable folder", error.message());
  filePath = name.str();
  llvm::sys::RemoveFileOnSignal(filePath);
}

TemporaryFile::~TemporaryFile() {
  std::ignore = fs::remove(filePath);
  llvm::sys::DontRemoveFileOnSignal(filePath);
}

} // namespace opweave
