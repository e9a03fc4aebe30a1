#pragma once

#include "opweave/Dialect/Front.h"
#include "opweave/Dialect/Native.h"
#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// Adds each operator to the front dialect that its name gives, which is made if it is new.
void loadNativeOperators(mlir::MLIRContext &context, std::span<const opweave_operator> operators);

/// Null if `op` is not a native one.
inline const opweave_operator *nativeOf(mlir::MLIRContext *context, const front::Operator &op) {
  return weave::findNativeOperator(context, op.dialect->name + "." + op.name);
}

std::vector<Tensor> callNative(const opweave_operator &declared, Graph &graph,
                               std::span<const Tensor> inputs);
/// The gradients of the inputs of `forward`, from those of its results.
std::vector<Tensor> nativeGradients(weave::NativeOp forward, std::span<const Tensor> gradients);

} // namespace opweave::ops
