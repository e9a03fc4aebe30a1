// Moves a slice toward the inputs where that spares a matmul some rows, as in the last layer of a
// transformer whose head reads one token:
//   slice(f(matmul(x, w), y))  ->  f(matmul(slice(x), w), slice(y))
//
// 1. From the outputs back, find the values of which all readers need the same box.
// 2. From the inputs on, compute only that box of each such matmul, and of what depends on it.
#include "opweave/Transforms/HoistSlices.h"
#include "Utilities.h"

namespace opweave {
namespace {

using namespace weave;

struct Box {
  static Box allOf(mlir::Value value) { return {Index(shapeOf(value).size()), shapeOf(value)}; }
  void copyAxis(size_t axis, const Box &other, size_t otherAxis) {
    starts[axis] = other.starts[otherAxis];
    shape[axis] = other.shape[otherAxis];
  }
  bool operator==(const Box &) const = default;

  Index starts;
  Shape shape;
};

/// Empty unless the reshape leaves each axis that `box` narrows as it is.
std::optional<Box> beforeReshape(ReshapeOp op, const Box &box) {
  std::span<const Dim> from = shapeOf(op.getInput()), to = op.getType().getShape();
  Box source = Box::allOf(op.getInput());
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (box.shape[axis] == to[axis])
      continue;
    auto candidates = llvm::seq(from.size());
    auto same = llvm::find_if(candidates, [&](size_t i) {
      return from[i] == to[axis] && product(from.first(i)) == product(to.first(axis));
    });
    if (same == candidates.end())
      return std::nullopt;
    source.copyAxis(*same, box, axis);
  }
  return source;
}

/// What `box` of the result needs of an operand. Empty if the op cannot compute just that box.
std::optional<Box> neededOf(mlir::OpOperand &use, const Box &box) {
  mlir::Operation *op = use.getOwner();
  const Shape &result = shapeOf(op->getResult(0)), &own = shapeOf(use.get());
  Box source = Box::allOf(use.get());
  if (llvm::isa<ElementwiseOp>(op))
    return box;
  if (auto reshape = llvm::dyn_cast<ReshapeOp>(op))
    return beforeReshape(reshape, box);
  if (auto transpose = llvm::dyn_cast<TransposeOp>(op))
    return Box{unpermute(box.starts, transpose.getPermutation()),
               unpermute(box.shape, transpose.getPermutation())};
  if (llvm::isa<MatmulOp>(op)) {
    // Weights keep their columns, which other kernels may share.
    if (box.shape.back() != result.back())
      return std::nullopt;
    for (size_t axis = 0; axis + (use.getOperandNumber() == 0 ? 1 : 2) < own.size(); ++axis)
      source.copyAxis(axis, box, axis);
    return source;
  }
  auto reduce = llvm::dyn_cast<ReduceOp>(op);
  if (!llvm::isa<BroadcastOp>(op) && !(reduce && reduce.getLimits().empty()))
    return std::nullopt;
  for (size_t axis = 0; axis < own.size(); ++axis)
    if (own[axis] == result[axis])
      source.copyAxis(axis, box, axis);
    else if (own[axis] != 1 && box.shape[axis] != result[axis])
      return std::nullopt;
  return source;
}

std::optional<Box> boxOf(SliceOp slice) {
  if (!slice || !llvm::all_of(slice.getSteps(), [](int64_t step) { return step == 1; }))
    return std::nullopt;
  return Box{slice.getStarts(), slice.getType().getShape()};
}

class Hoister {
public:
  void findBox(mlir::Operation *op) {
    mlir::Value result = op->getResult(0);
    std::optional<Box> common;
    for (mlir::OpOperand &use : result.getUses()) {
      std::optional<Box> box = boxOf(llvm::dyn_cast<SliceOp>(use.getOwner()));
      if (auto found = boxes.find(use.getOwner()); found != boxes.end())
        box = neededOf(use, found->second);
      if (!box || (common && common != box))
        return;
      common = box;
    }
    if (common && common->shape != shapeOf(result) && product(common->shape) != 0 &&
        op->getNumOperands() > 0 && llvm::all_of(op->getOpOperands(), [&](mlir::OpOperand &use) {
          return neededOf(use, *common).has_value();
        }))
      boxes[op] = *common;
  }

  void narrow(mlir::Operation *op) {
    auto isNarrowed = [&](mlir::Value operand) { return narrowed.contains(operand); };
    if (llvm::isa<SliceOp>(op) && isNarrowed(op->getOperand(0)))
      return op->getResult(0).replaceAllUsesWith(narrowed[op->getOperand(0)]);
    if (boxes.contains(op) &&
        (llvm::isa<MatmulOp>(op) || llvm::any_of(op->getOperands(), isNarrowed))) {
      mlir::Value part = computeBox(op, boxes[op]);
      narrowed[op->getResult(0)] = part;
    }
  }

private:
  /// The new op comes right before the old.
  mlir::Value computeBox(mlir::Operation *op, const Box &box) {
    llvm::SmallVector<mlir::Value> operands;
    for (mlir::OpOperand &use : op->getOpOperands())
      operands.push_back(take(use, neededOf(use, box).value()));
    mlir::Operation *copy = mlir::OpBuilder(op).clone(*op);
    copy->setOperands(operands);
    mlir::Value result = copy->getResult(0);
    result.setType(typeOf(result).withShape(box.shape));
    return result;
  }

  mlir::Value take(mlir::OpOperand &use, const Box &box) {
    mlir::Value value = use.get();
    if (mlir::Value part = narrowed.lookup(value))
      return part;
    if (box.shape == shapeOf(value))
      return value;
    // Later passes look for the broadcast right before its reader.
    if (auto broadcast = value.getDefiningOp<BroadcastOp>();
        broadcast && neededOf(broadcast->getOpOperand(0), box))
      return computeBox(broadcast, box);
    mlir::OpBuilder builder(use.getOwner());
    return SliceOp::create(builder, use.getOwner()->getLoc(), typeOf(value).withShape(box.shape),
                           value, box.starts, std::vector<int64_t>(box.shape.size(), 1));
  }

  llvm::DenseMap<mlir::Operation *, Box> boxes;
  llvm::DenseMap<mlir::Value, mlir::Value> narrowed;
};

} // namespace

void hoistSlices(mlir::func::FuncOp graph) {
  Hoister hoister;
  std::vector<mlir::Operation *> ops = snapshot(graph);
  for (mlir::Operation *op : llvm::reverse(ops))
    if (llvm::isa<TensorOp>(op))
      hoister.findBox(op);
  for (mlir::Operation *op : ops)
    hoister.narrow(op);
  eraseUnused(graph);
}

} // namespace opweave
