#pragma once

#include "opweave/Operators/Adapters.h"

/// Lowers front ops where they stand, and the graphs that they hold.
namespace opweave::ops {

/// Whether `op` has yet to be lowered.
bool isFront(mlir::Operation &op);

/// Builds what `op` means before it, and makes its users read that. It skips an op whose operands
/// could not be lowered. Returns the next op to lower.
mlir::Operation *lowerInPlace(mlir::Operation *op);

/// Builds a lowered copy of the graph `body` of a front op, and returns its results. Those may be
/// sequences, as may `arguments`.
std::vector<Tensor> lowerBody(Graph &graph, mlir::Region &body, std::span<const Tensor> arguments);

} // namespace opweave::ops
