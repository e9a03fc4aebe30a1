// Exact local rewrites, in one walk in graph order. Each new op is simplified as it is made.
#include "Utilities.h"
#include "opweave/Operators/Library.h"

#include "llvm/ADT/TypeSwitch.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

mlir::Value simplified(mlir::Value value);

/// reshape(reshape(x)) -> reshape(x)
mlir::Value rewrite(ReshapeOp op, ops::Graph &graph) {
  if (auto inner = op.getInput().getDefiningOp<ReshapeOp>())
    return simplified(graph.create<ReshapeOp>(op.getType(), inner.getInput()).value());
  return op.getInput().getType() == op.getType() ? op.getInput() : op.getResult();
}

/// transpose(transpose(x)) -> transpose(x)
mlir::Value rewrite(TransposeOp op, ops::Graph &graph) {
  if (auto inner = op.getInput().getDefiningOp<TransposeOp>()) {
    ops::Axes order = permute(inner.getPermutation().vec(), op.getPermutation());
    return simplified(ops::transpose({graph, inner.getInput()}, order).value());
  }
  return llvm::is_sorted(op.getPermutation()) ? op.getInput() : op.getResult();
}

/// broadcast(broadcast(x)) -> broadcast(x)
mlir::Value rewrite(BroadcastOp op, ops::Graph &graph) {
  if (auto inner = op.getInput().getDefiningOp<BroadcastOp>())
    return graph.create<BroadcastOp>(op.getType(), inner.getInput()).value();
  return op.getInput().getType() == op.getType() ? op.getInput() : op.getResult();
}

/// A slice of everything -> x
mlir::Value rewrite(SliceOp op, ops::Graph &) {
  bool takesAll = op.getInput().getType() == op.getType() &&
                  op.getStarts() == Shape(op.getStarts().size()) &&
                  llvm::all_of(op.getSteps(), [](int64_t step) { return step == 1; });
  return takesAll ? op.getInput() : op.getResult();
}

/// A pad of nothing -> x
mlir::Value rewrite(PadOp op, ops::Graph &) {
  Shape none(op.getBefore().size());
  return op.getBefore() == none && op.getAfter() == none ? op.getInput() : op.getResult();
}

/// bitcast(bitcast(x)) -> bitcast(x)
/// f(broadcast(a), broadcast(b)) -> broadcast(f(a, b)), over the axes that all operands repeat
mlir::Value rewrite(ElementwiseOp op, ops::Graph &graph) {
  if (op.getFunction() == Function::Bitcast)
    if (auto inner = op.getInputs()[0].getDefiningOp<ElementwiseOp>();
        inner && inner.getFunction() == Function::Bitcast)
      return ops::bitcast({graph, inner.getInputs()[0]}, op.getType().getElement()).value();
  const Shape &full = op.getType().getShape();
  Shape small(full.size(), 1);
  llvm::SmallVector<mlir::Value> operands;
  for (mlir::Value input : op.getInputs()) {
    auto broadcast = input.getDefiningOp<BroadcastOp>();
    if (!broadcast)
      return op;
    operands.push_back(broadcast.getInput());
    for (size_t axis = 0; axis < full.size(); ++axis)
      if (shapeOf(operands.back())[axis] != 1)
        small[axis] = full[axis];
  }
  if (small == full)
    return op;
  for (mlir::Value &operand : operands)
    if (shapeOf(operand) != small)
      operand = graph.create<BroadcastOp>(op.getType().withShape(small), operand).value();
  Tensor result = graph.create<ElementwiseOp>(op.getType(), op.getFunction(), operands);
  return graph.create<BroadcastOp>(op.getType(), result.value()).value();
}

/// Whether the result has no elements, or is a sum of no products.
bool isTriviallyZero(mlir::Operation *op) {
  if (op->hasTrait<Contraction>() && product(shapeOf(op->getOperand(1))) == 0)
    return true;
  return product(shapeOf(op->getResult(0))) == 0 && !llvm::isa<ConstantOp>(op);
}

mlir::Value simplified(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  mlir::OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  ops::Graph graph(builder, op->getLoc());
  if (isTriviallyZero(op))
    return ops::broadcastTo(Tensor(graph, value).like(0), shapeOf(value)).value();
  return llvm::TypeSwitch<mlir::Operation *, mlir::Value>(op)
      .Case<ReshapeOp, TransposeOp, BroadcastOp, SliceOp, PadOp, ElementwiseOp>(
          [&](auto typed) { return rewrite(typed, graph); })
      .Default(value);
}

} // namespace

void simplify(mlir::func::FuncOp graph) {
  llvm::DenseSet<mlir::Attribute> required;
  for (mlir::Operation *op : snapshot(graph)) {
    if (auto require = llvm::dyn_cast<RequireOp>(op)) {
      if (!required.insert(require.getConditionAttr()).second)
        op->erase();
    } else if (llvm::isa<TensorOp>(op)) {
      mlir::Value result = op->getResult(0), replacement = simplified(result);
      if (replacement != result)
        result.replaceAllUsesWith(replacement);
    }
  }
  eraseUnused(graph);
}

} // namespace opweave
