// Replaces each front op with what its adapter builds. Graph order makes this the shape inference.
// It goes on after a failure, so that one run reports every node that is at fault.
#include "Utilities.h"
#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/Front.h"
#include "opweave/Operators/Adapters.h"
#include "opweave/Support/Error.h"

namespace opweave {
namespace {

void replace(mlir::Operation *op) {
  if (auto unsupported = llvm::dyn_cast<weave::UnsupportedOp>(op))
    throw Error(unsupported.getReason().str());
  if (!ops::isImplemented(front::Operator(op)))
    fail("this operator is not supported");
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<weave::UntypedType>))
    return;

  mlir::OpBuilder builder(op);
  ops::Graph graph(builder, op->getLoc());
  ops::Node node(graph, op);
  ops::Results results = ops::lower(node);
  for (mlir::OpResult result : op->getResults()) {
    if (result.getResultNumber() < results.size())
      result.replaceAllUsesWith(results[result.getResultNumber()].value());
    else if (!result.use_empty())
      fail("its output '{}' is not supported",
           node.op.definition->results[result.getResultNumber()].name);
  }
}

} // namespace

mlir::LogicalResult lowerFront(mlir::func::FuncOp graph) {
  eraseUnused(graph);
  bool succeeded = true;
  for (mlir::Operation *op : snapshot(graph))
    if (front::definitionsOf(op->getDialect()) || llvm::isa<weave::UnsupportedOp>(op))
      succeeded &= diagnose(op->getLoc(), [&] { replace(op); }).succeeded();
  eraseUnused(graph);
  graph.setType(mlir::FunctionType::get(graph.getContext(), graph.getArgumentTypes(),
                                        graph.front().getTerminator()->getOperandTypes()));
  return mlir::success(succeeded);
}

} // namespace opweave
