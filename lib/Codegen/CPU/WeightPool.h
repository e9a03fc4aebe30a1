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
  /// Moves all into an ELF object that defines `symbol`. Link it first: the weights then lie before
  /// everything that code addresses with 32 bits.
  void writeObject(const std::string &symbol, const Target &target, llvm::raw_ostream &stream);

private:
  std::deque<TemporaryFile> files;
  bool storesOnce;
  int64_t bytes = 0;
  std::map<llvm::BLAKE3Result<>, int64_t> offsets;
};

} // namespace opweave::cpu
