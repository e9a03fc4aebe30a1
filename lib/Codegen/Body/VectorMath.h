#pragma once

#include "opweave/Codegen/KernelBuilder.h"

/// Float32 functions as branch-free code, within a few units in the last place. Left to LLVM, each
/// would be a library call for every lane. The logarithm and the arctangent also take a float64
/// scalar.
namespace opweave::codegen {

mlir::Value emitExp(KernelBuilder &b, mlir::Value x);
mlir::Value emitLog(KernelBuilder &b, mlir::Value x);
mlir::Value emitTanh(KernelBuilder &b, mlir::Value x);
/// Very large arguments do go to the library, if there is one.
mlir::Value emitSine(KernelBuilder &b, mlir::Value x, bool isCosine);
mlir::Value emitAtan(KernelBuilder &b, mlir::Value x);
mlir::Value emitErf(KernelBuilder &b, mlir::Value x);

/// 1 / (1 + exp(-x)), within 16 units in the last place. A result below 1e-37 may become 0.
mlir::Value emitLogistic(KernelBuilder &b, mlir::Value x);
/// (1 + erf(x / sqrt(2))) / 2, within 3e-7. It needs `b.hasLookUpInstruction`.
mlir::Value emitNormalDistribution(KernelBuilder &b, mlir::Value x);

} // namespace opweave::codegen
