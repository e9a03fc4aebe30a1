#pragma once

#include "opweave/Codegen/KernelBuilder.h"

namespace opweave::codegen {

/// Computes `tensor` in one step if it is a product with a factor that has the shape of an S, as
/// the sigmoid, SiLU and both forms of GELU are. That takes half the instructions of their ops one
/// by one. Returns null for any other tensor. `valueOf` gives the tensors that it starts from.
mlir::Value emitActivation(KernelBuilder &b, mlir::Value tensor,
                           llvm::function_ref<mlir::Value(mlir::Value)> valueOf);

} // namespace opweave::codegen
