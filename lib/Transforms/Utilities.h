#pragma once

#include "opweave/Dialect/Model.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave {

using weave::eraseUnused;

/// Bounds the size of a kernel, and so its compile time.
inline constexpr size_t kMaxKernelOps = 384;

/// The graph's ops, safe to walk while it changes.
inline std::vector<mlir::Operation *> snapshot(mlir::func::FuncOp graph) {
  auto ops = llvm::make_pointer_range(graph.front());
  return {ops.begin(), ops.end()};
}

bool isOutput(mlir::Value value);

/// What `simplify` makes of the op that defines `value`, whose operands are already simple.
mlir::Value simplified(mlir::Value value);

/// The operand of `value` if that is a broadcast, and otherwise `value`.
mlir::Value beforeBroadcast(mlir::Value value);

/// Contractions, and the elementwise ops that depend on one through elementwise ops alone.
class Descendants {
public:
  /// Call it in graph order.
  void visit(mlir::Operation *op);
  bool contains(mlir::Value value) const { return values.contains(value); }

private:
  llvm::DenseSet<mlir::Value> values;
};

/// Copies `ops`, which are in order, into a fusion. Other values become its inputs. The root is
/// the last op's result unless `roots` are given.
weave::FusionOp createFusion(mlir::OpBuilder &builder, llvm::ArrayRef<mlir::Operation *> ops,
                             mlir::ValueRange roots = {});

/// Replaces both with one fusion, at the place of `reader` or, if others read `producer` before
/// that, of `producer`. Returns null and changes nothing if neither place will do.
weave::FusionOp mergeFusions(weave::FusionOp producer, weave::FusionOp reader);

void eraseUnusedIn(weave::FusionOp fusion);

/// Records why the result of `fusion` goes to memory.
void explainBoundary(weave::FusionOp fusion, llvm::StringRef reason);

} // namespace opweave
