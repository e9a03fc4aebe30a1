#pragma once

#include "opweave/Compiler/Compilation.h"
#include "opweave/options.h"

#include <utility>

namespace opweave {

/// An open artifact. It stays whole when its name is removed or reused.
class ArtifactFile {
public:
  explicit ArtifactFile(int descriptor) : descriptor(descriptor) {}
  ArtifactFile(ArtifactFile &&other) noexcept : descriptor(other.release()) {}
  ArtifactFile &operator=(ArtifactFile &&) = delete;
  ~ArtifactFile();

  /// Valid in this process, for as long as this object is.
  std::string path() const;
  /// The caller then closes the descriptor.
  int release() { return std::exchange(descriptor, -1); }

private:
  int descriptor;
};

using ArtifactWriter = llvm::function_ref<void(const std::string &path)>;

/// A hash of all that decides the artifact of `compilation`, which was made with `options`. It
/// lowers the model, whose graph then holds what the model's files and the definitions say.
std::string cacheKey(Compilation &compilation, const Options &options);

/// The artifact of `compilation`: from the cache, or else as `write` writes it. OPWEAVE_CACHE_DIR
/// and OPWEAVE_CACHE_MB set up the cache, which any number of threads and processes may share. One
/// that cannot be used is no reason to fail, so that only sets `warning`.
ArtifactFile obtainArtifact(Compilation &compilation, const Options &options, bool usesCache,
                            ArtifactWriter write, std::string &warning);

} // namespace opweave
