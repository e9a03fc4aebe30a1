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

/// Replaces `path` only once all of `contents` is written.
void writeFile(const std::string &path, llvm::StringRef contents);
/// Writes `path` directly, piece by piece. For temporary files.
void streamToFile(const std::string &path,
                  const std::function<void(llvm::raw_pwrite_stream &)> &write);

/// Refuses an `output` that would replace the file `model`.
void checkNotTheModel(const std::string &model, const std::string &output);

/// Makes fatal signals remove drafts and temporary files. For `main`: it installs handlers.
void removeFilesOnSignals();

/// A new file that is removed with this object.
class TemporaryFile {
public:
  explicit TemporaryFile(llvm::StringRef extension);
  TemporaryFile(const TemporaryFile &) = delete;
  TemporaryFile &operator=(const TemporaryFile &) = delete;
  ~TemporaryFile();

  const std::string &path() const { return filePath; }

private:
  std::string filePath;
};

} // namespace opweave
