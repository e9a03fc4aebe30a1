#pragma once

#include "opweave/Codegen/KernelBuilder.h"
#include "opweave/Dialect/WeaveTypes.h"
#include "opweave/Support/HostTensor.h"

namespace opweave::codegen {

/// Any function but the casts. `element` is the type of the last operand. Scalars are splat as
/// needed.
mlir::Value emitFunction(KernelBuilder &b, weave::Function function, ElementType element,
                         llvm::SmallVector<mlir::Value, 3> operands);
mlir::Value emitCast(KernelBuilder &b, mlir::Value value, ElementType from, ElementType to);
mlir::Value emitBitcast(KernelBuilder &b, mlir::Value value, ElementType to);
/// `x * y + sum`, fused where the hardware can.
mlir::Value emitMultiplyAdd(KernelBuilder &b, mlir::Value x, mlir::Value y, mlir::Value sum);
/// Combines the lanes of `vector`, in a fixed order.
mlir::Value emitAcrossLanes(KernelBuilder &b, weave::Function function, ElementType element,
                            mlir::Value vector);
/// Transposes a square of vectors.
void emitTransposition(KernelBuilder &b, std::span<mlir::Value> square);
mlir::Value emitScalar(KernelBuilder &b, const HostTensor &scalar);

} // namespace opweave::codegen
