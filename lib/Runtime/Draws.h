#pragma once

#include "opweave/Runtime/Artifact.h"

namespace opweave::runtime {

/// Tells a context's random operators which numbers to draw next.
class Draws {
public:
  explicit Draws(const artifact::Descriptor &descriptor);

  void restart(uint32_t newSeed) {
    seed = newSeed;
    runs = 0;
  }
  /// `sizes` starts with the symbols' values.
  void bindNextRun(std::span<int64_t> sizes);

private:
  /// Negative for a symbol that the model does not read.
  ptrdiff_t runPosition, seedPosition;
  uint32_t runs = 0, seed = 0;
};

} // namespace opweave::runtime
