#pragma once

#include "opweave/Dialect/Model.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave {

using weave::eraseUnused;

/// The graph's ops, safe to walk while it changes.
inline std::vector<mlir::Operation *> snapshot(mlir::func::FuncOp graph) {
  auto ops = llvm::make_pointer_range(graph.front());
  return {ops.begin(), ops.end()};
}

bool isOutput(mlir::Value value);

/// Copies `ops`, whose last is the root, into a fusion. Other values become its inputs.
weave::FusionOp createFusion(mlir::OpBuilder &builder, llvm::ArrayRef<mlir::Operation *> ops);

} // namespace opweave
