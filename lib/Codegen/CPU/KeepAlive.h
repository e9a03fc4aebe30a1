#pragma once

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace opweave::cpu {

/// Has `values` in registers at this point, at the cost of no instruction.
inline void keepAlive(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange values) {
  for (mlir::Value value : values)
    mlir::LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.fake.use"), value);
}

} // namespace opweave::cpu
