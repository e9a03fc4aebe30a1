#pragma once

#include "Program.h"
#include "opweave/Support/Files.h"

#include "llvm/Support/BLAKE3.h"

#include <deque>
#include <map>

namespace opweave::cpu {

/// The weights of all variants in an artifact, as files that follow one another.
class WeightPool {
public:
  /// Finding equal tensors takes time, which only pays for several variants.
  explicit WeightPool(bool storesOnce) : storesOnce(storesOnce) {}

  /// Frees each blob once it is written, and changes the offsets to those in the pool.
  void take(Weights &weights);

  std::deque<TemporaryFile> files;

private:
  bool storesOnce;
  int64_t bytes = 0;
  std::map<llvm::BLAKE3Result<>, int64_t> offsets;
};

} // namespace opweave::cpu
