#pragma once

#include "CpuBuilder.h"
#include "opweave/Codegen/RegisterTile.h"

namespace opweave::cpu {

struct TradedFactors {
  llvm::function_ref<mlir::Value(int64_t row, int64_t step)> scalarAt;
  llvm::function_ref<mlir::Value(int64_t vector, int64_t step)> vectorAt;
};

/// Adds four steps of float32 products to `sums`. A sum that `trades` takes half the
/// multiplications, and comes out too large by `a0 a1 - a2 a3 + b0 b1 - b2 b3`.
void addTradedProducts(CpuBuilder &b, const codegen::RegisterTile &sums, int64_t rows,
                       int64_t vectors, const TradedFactors &factors,
                       llvm::function_ref<bool(int64_t row, int64_t vector)> trades);

} // namespace opweave::cpu
