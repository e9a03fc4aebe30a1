// Replaces each front op with what its adapter builds. Graph order makes this the shape inference.
// It goes on after a failure, so that one run reports every node that is at fault.
#include "Utilities.h"
#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Operators/Bodies.h"
#include "opweave/Operators/Budget.h"
#include "opweave/Operators/Measures.h"

namespace opweave {

mlir::LogicalResult lowerFront(mlir::func::FuncOp graph) {
  eraseUnused(graph);
  int64_t nodeCount = 0;
  graph.walk([&](mlir::Operation *op) { nodeCount += ops::isFront(*op); });
  ops::Budget budget(nodeCount);
  bool succeeded = true;
  for (mlir::Operation *op = &graph.front().front(), *next; op && !budget.isSpent(); op = next) {
    next = op->getNextNode();
    if (ops::isFront(*op))
      succeeded &= diagnose(op->getLoc(), [&] { next = ops::lowerInPlace(op); }).succeeded();
  }
  ops::forgetNumbers(graph);
  for (mlir::Operation &op : graph.front())
    if (auto marked = llvm::dyn_cast<mlir::FusedLocWith<mlir::StringAttr>>(op.getLoc());
        marked && op.hasTrait<weave::Contraction>() && marked.getMetadata() == weave::kAllowsHalf)
      op.setAttr(weave::kAllowsHalf, mlir::UnitAttr::get(graph.getContext()));
  eraseUnused(graph);
  mlir::Operation *terminator = graph.front().getTerminator();
  for (auto [port, type] : llvm::zip(weave::outputsOf(graph), terminator->getOperandTypes()))
    if (llvm::isa<weave::SequenceType>(type))
      return mlir::emitError(graph.getLoc())
             << "output '" << port.name << "' is not a tensor, and only tensors are supported";
  graph.setType(mlir::FunctionType::get(graph.getContext(), graph.getArgumentTypes(),
                                        terminator->getOperandTypes()));
  return mlir::success(succeeded);
}

} // namespace opweave
