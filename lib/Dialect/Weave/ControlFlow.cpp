// Verifies the ops of control flow.
#include "opweave/Dialect/Weave.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave::weave {
namespace {

bool isCondition(mlir::Value value) {
  return typeOf(value).getElement().isBool() && shapeOf(value).empty();
}

/// Whether `from` can cross a border and become `to`, which has `newAxes` more in front.
bool crosses(mlir::Value from, mlir::Value to, size_t newAxes = 0) {
  auto source = llvm::dyn_cast<TensorType>(from.getType());
  auto target = llvm::dyn_cast<TensorType>(to.getType());
  return source && target && source.getElement() == target.getElement() &&
         source.getShape().size() + newAxes == target.getShape().size() &&
         llvm::equal(source.getShape(), llvm::drop_begin(target.getShape(), newAxes),
                     [](const Dim &a, const Dim &b) { return a == b || b.isSymbol(); });
}

bool allCross(mlir::ValueRange from, mlir::ValueRange to, size_t newAxes = 0) {
  return llvm::equal(from, to,
                     [&](mlir::Value a, mlir::Value b) { return crosses(a, b, newAxes); });
}

YieldOp yieldOf(mlir::Region &region) {
  return region.front().empty() ? nullptr : llvm::dyn_cast<YieldOp>(region.front().back());
}

} // namespace

mlir::LogicalResult MeasureOp::verify() {
  TensorType type = getInput().getType();
  if (type.getElement() != kInt64 || !isConstant(type.getShape()) ||
      getPosition() >= static_cast<uint64_t>(product(type.getShape()).constant()))
    return emitOpError("needs an element of an int64 tensor of fixed shape");
  return mlir::success();
}

mlir::LogicalResult IfOp::verifyRegions() {
  if (!isCondition(getCondition()))
    return emitOpError("needs a bool scalar");
  for (mlir::Region &region : (*this)->getRegions())
    if (!yieldOf(region) || region.getNumArguments() > 0 ||
        !allCross(yieldOf(region).getValues(), getResults()))
      return emitOpError("must yield a value that fits each result");
  return mlir::success();
}

mlir::LogicalResult LoopOp::verifyRegions() {
  size_t count = getStates().size();
  mlir::ValueRange arguments = getBody()->getArguments();
  if (count == 0 || !isCondition(getStates()[0]) || !allCross(getStates(), arguments))
    return emitOpError("needs a bool scalar first, and a region argument that fits each state");
  YieldOp yield = yieldOf(getRegion());
  if (!yield || yield.getNumOperands() != getNumResults() || getNumResults() < count ||
      !allCross(yield.getValues().take_front(count), arguments) ||
      !allCross(getStates(), getResults().take_front(count)) ||
      !allCross(yield.getValues().drop_front(count), getResults().drop_front(count), 1))
    return emitOpError("must yield a value that fits each state and each stack");
  return mlir::success();
}

mlir::LogicalResult SegmentOp::verifyRegions() {
  auto graph = llvm::hasSingleElement(*getBody())
                   ? llvm::dyn_cast<mlir::func::FuncOp>(getBody()->front())
                   : nullptr;
  if (!graph || !llvm::equal(graph.getArgumentTypes(), getInputs().getTypes()) ||
      !llvm::equal(graph.getResultTypes(), getResultTypes()))
    return emitOpError("must hold one function of its own type");
  return mlir::success();
}

} // namespace opweave::weave
