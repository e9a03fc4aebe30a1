#pragma once

#include "Quantized.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave {

/// Finds each value of `graph` that is a dequantized tensor, even if it was moved or max-pooled
/// since. That work is then done on the bytes, and a quantization that gives them back is dropped.
llvm::DenseMap<mlir::Value, Dequantized> findStoredForms(mlir::func::FuncOp graph);

/// A copy of `op`, a movement, a gather or a reduction, on tensors of another element type.
mlir::Value cloneOn(mlir::Operation *op, mlir::ValueRange operands, mlir::OpBuilder &builder);

} // namespace opweave
