#pragma once

#include "Skeletons.h"
#include "opweave/Codegen/Product.h"

namespace opweave::cpu {

/// Brings a run of memory into the second-level cache, a little in each round of a loop.
class Lookahead {
public:
  /// A round advances by `stride` bytes, and touches every line if that is at most `mostStride`.
  /// For one test in each round, it does so up to `rareStride`.
  Lookahead(CpuBuilder &builder, mlir::Value start, const Dim &stride, int64_t mostStride,
            int64_t rareStride = 0);
  void advance() const;

private:
  CpuBuilder &b;
  Register position;
  Dim stride;
  int64_t lines, rareLines;
};

/// How many tiles can be relied on to share the prefetching of a block of weights.
int64_t fewestTiles(const Dim &tiles, int64_t tilesPerBlock);

/// Prefetches what the epilogue reads and writes for `width` columns of a row.
void prefetchEpilogue(KernelContext &kernel, const codegen::Product &problem, const Dim &batch,
                      const Dim &row, const Dim &firstColumn, int64_t width);

} // namespace opweave::cpu
