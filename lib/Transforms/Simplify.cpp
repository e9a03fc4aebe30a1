// Exact local rewrites, in one walk in graph order. Each new op is simplified as it is made.
#include "Utilities.h"
#include "opweave/Operators/Library.h"

#include "llvm/ADT/TypeSwitch.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

/// view(broadcast(x)) -> broadcast(view(x)), if the view keeps repeated axes apart from the others
std::optional<Tensor> viewBeforeBroadcast(mlir::Operation *view, ops::Graph &graph) {
  auto broadcast = view->getOperand(0).getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return std::nullopt;
  Tensor x(graph, broadcast.getInput());
  TensorType type = typeOf(view->getResult(0));
  if (auto transpose = llvm::dyn_cast<TransposeOp>(view)) {
    x = ops::transpose(x, transpose.getPermutation());
  } else {
    Shape small = type.getShape();
    Index index = VariableSource().next(small);
    Index source = movementReads(broadcast, movementReads(view, index)[0].index)[0].index;
    for (auto [size, position] : llvm::zip(small, index))
      if (!linearize(source, x.shape()).uses(position))
        size = 1;
    if (product(small) != product(x.shape()))
      return std::nullopt;
    x = ops::reshape(x, small);
  }
  mlir::Value moved = x.value() == broadcast.getInput() ? x.value() : simplified(x.value());
  return graph.create<BroadcastOp>(type, moved);
}

/// reshape(reshape(x)) -> reshape(x)
mlir::Value rewrite(ReshapeOp op, ops::Graph &graph) {
  if (auto inner = op.getInput().getDefiningOp<ReshapeOp>())
    return simplified(graph.create<ReshapeOp>(op.getType(), inner.getInput()).value());
  if (op.getInput().getType() == op.getType())
    return op.getInput();
  return viewBeforeBroadcast(op, graph).value_or(Tensor(graph, op)).value();
}

/// transpose(transpose(x)) -> transpose(x)
mlir::Value rewrite(TransposeOp op, ops::Graph &graph) {
  if (auto inner = op.getInput().getDefiningOp<TransposeOp>()) {
    ops::Axes order = permute(inner.getPermutation().vec(), op.getPermutation());
    return simplified(ops::transpose({graph, inner.getInput()}, order).value());
  }
  if (llvm::is_sorted(op.getPermutation()))
    return op.getInput();
  return viewBeforeBroadcast(op, graph).value_or(Tensor(graph, op)).value();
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

/// concat(slice(x), the next slice of x) -> slice(x)
mlir::Value rewrite(ConcatOp op, ops::Graph &graph) {
  auto axis = static_cast<int64_t>(op.getAxis());
  std::vector<Tensor> pieces;
  for (mlir::Value input : op.getInputs()) {
    auto slice = input.getDefiningOp<SliceOp>();
    auto previous = pieces.empty() ? nullptr : pieces.back().value().getDefiningOp<SliceOp>();
    pieces.emplace_back(graph, input);
    if (!slice || !previous || slice.getInput() != previous.getInput() ||
        slice.getSteps() != previous.getSteps())
      continue;
    Shape next = previous.getStarts(), shape = previous.getType().getShape();
    next[axis] = next[axis] + shape[axis] * slice.getSteps()[axis];
    if (next != slice.getStarts())
      continue;
    shape[axis] = shape[axis] + pieces.back().size(axis);
    pieces.pop_back();
    pieces.back() = graph.create<SliceOp>(op.getType().withShape(shape), slice.getInput(),
                                          previous.getStarts(), slice.getSteps());
    pieces.back() = {graph, simplified(pieces.back().value())};
  }
  if (pieces.size() == 1)
    return pieces[0].value();
  return pieces.size() == op.getInputs().size() ? op.getResult()
                                                : ops::concat(pieces, axis).value();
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

/// The min or max of all of view(x) -> that of all of x, for a view that only rearranges
mlir::Value rewrite(ReduceOp op, ops::Graph &graph) {
  mlir::Value source = op.getInput();
  while (llvm::isa_and_present<ReshapeOp, TransposeOp>(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  if (source == op.getInput() ||
      !llvm::is_contained({Function::Min, Function::Max}, op.getFunction()) ||
      std::ssize(op.getAxes()) != op.getType().getRank() || !op.getLimits().empty() ||
      typeOf(source).getRank() == 0)
    return op;
  Tensor x(graph, source);
  return ops::reshape(ops::reduce(op.getFunction(), x, ops::axesFrom(0, x.rank())),
                      op.getType().getShape())
      .value();
}

/// Whether the result has no elements, or is a sum of no products.
bool isTriviallyZero(mlir::Operation *op) {
  if (op->hasTrait<Contraction>() && product(shapeOf(op->getOperand(1))) == 0)
    return true;
  return product(shapeOf(op->getResult(0))) == 0 && !llvm::isa<ConstantOp>(op);
}

} // namespace

mlir::Value simplified(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  mlir::OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  ops::Graph graph(builder, op->getLoc());
  if (isTriviallyZero(op))
    return ops::broadcastTo(Tensor(graph, value).like(0), shapeOf(value)).value();
  return llvm::TypeSwitch<mlir::Operation *, mlir::Value>(op)
      .Case<ReshapeOp, TransposeOp, BroadcastOp, SliceOp, ConcatOp, PadOp, ElementwiseOp, ReduceOp>(
          [&](auto typed) { return rewrite(typed, graph); })
      .Default(value);
}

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
