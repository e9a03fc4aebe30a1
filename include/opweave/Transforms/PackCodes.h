#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave {

/// What a target's matmuls can decode as they multiply.
enum class Decoding : uint8_t { Nothing, Weights, WeightsAndInput };

void packCodes(mlir::func::FuncOp graph, Decoding decoding);
void fuseDecoders(mlir::func::FuncOp graph);

} // namespace opweave
