#pragma once

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <functional>
#include <memory>
#include <string>

namespace opweave {

/// Maps the file where that pays.
std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path);

/// `relative` within `folder`. Throws if it leads out of that.
std::string pathInside(const std::string &folder, const std::string &relative);
/// The regular file that the file `model` names by `relative`. Throws if that, or a link on the way
/// to it, leads out of the model's folder.
std::string fileBeside(const std::string &model, const std::string &relative);

/// Replaces `path` only once all of `contents` is written.
void writeFile(const std::string &path, llvm::StringRef contents);
/// Writes `path` directly, piece by piece. For temporary files.
void streamToFile(const std::string &path,
                  const std::function<void(llvm::raw_pwrite_stream &)> &write);

/// Refuses an `output` that would replace the file `model`.
void checkNotTheModel(const std::string &model, const std::string &output);

/// Makes fatal signals remove drafts, on file systems where those need a name. For `main`: it
/// installs handlers.
void removeFilesOnSignals();

/// A new file in the temporary folder. It has no name there, so it ends with this object or with
/// the process, however that ends.
class TemporaryFile {
public:
  explicit TemporaryFile(llvm::StringRef extension);
  TemporaryFile(const TemporaryFile &) = delete;
  TemporaryFile &operator=(const TemporaryFile &) = delete;
  ~TemporaryFile();

  /// Valid in this process only.
  const std::string &path() const { return filePath; }

private:
  int descriptor = -1;
  std::string filePath;
};

} // namespace opweave
