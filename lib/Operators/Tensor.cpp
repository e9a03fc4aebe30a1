#include "opweave/Dialect/Constants.h"
#include "opweave/Operators/Budget.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {

int64_t normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

int64_t Tensor::axis(int64_t axis) const { return normalizeAxis(axis, rank()); }

Tensor Tensor::like(double number) const {
  return owner->constant(HostTensor::scalar(element(), number));
}

Tensor Tensor::likeSize(const Dim &size) const { return cast(owner->size(size), element()); }

Tensor Graph::infer(mlir::Operation *op) {
  mlir::Value result = op->getResult(0);
  try {
    Budget::spend();
    result.setType(llvm::cast<weave::TensorOp>(op).inferType());
  } catch (const Error &) {
    op->erase();
    throw;
  }
  for (const Dim &size : weave::shapeOf(result))
    if (llvm::none_of(op->getOperands(), [&](mlir::Value operand) {
          return llvm::is_contained(weave::shapeOf(operand), size);
        }))
      require(size, fmt::format("its result's size {} must not be negative", size.str()));
  return {*this, result};
}

Tensor Graph::constant(const HostTensor &tensor) {
  Budget::spend();
  return {*this, weave::createConstant(builder, location, tensor)};
}

Tensor Graph::size(const Dim &size) { return reshape(sizes({&size, 1}), {}); }

Tensor Graph::sizes(std::span<const Dim> sizes) {
  if (isConstant(sizes))
    return constant(HostTensor::of(kInt64, {std::ssize(sizes)}, evaluate(sizes, {})));
  auto scalar = weave::TensorType::of(builder.getContext(), {}, kInt64);
  std::vector<Tensor> parts;
  for (const Dim &size : sizes)
    parts.push_back(reshape(create<weave::DimOp>(scalar, size), {1}));
  return concat(parts, 0);
}

Tensor Graph::iota(const Dim &length) {
  return create<weave::IotaOp>(weave::TensorType::of(builder.getContext(), {length}, kInt64));
}

void Graph::require(const Dim &condition, const std::string &message) {
  if (boundsOf(condition).high < 0)
    throw Error(message);
  if (!isNonNegative(condition))
    weave::RequireOp::create(builder, location, condition, message);
}

void Graph::requireZero(const Dim &value, const std::string &message) {
  require(value, message);
  require(value * -1, message);
}

Tensor elementwise(weave::Function function, std::span<const Tensor> operands) {
  Graph &graph = operands[0].graph();
  Shape shape = operands[0].shape();
  for (Tensor operand : operands)
    shape = broadcastShapes(shape, operand.shape());
  llvm::SmallVector<mlir::Value> values;
  for (Tensor operand : operands)
    values.push_back(broadcastTo(operand, shape).value());
  return graph.create<weave::ElementwiseOp>(operands[0].type(), function, values);
}

Tensor cast(Tensor x, ElementType type) {
  if (x.element() == type)
    return x;
  auto hint = weave::TensorType::of(x.type().getContext(), x.shape(), type);
  return x.graph().create<weave::ElementwiseOp>(hint, weave::Function::Cast, x.value());
}

Tensor bitcast(Tensor x, ElementType type) {
  if (x.element() == type)
    return x;
  auto hint = weave::TensorType::of(x.type().getContext(), x.shape(), type);
  return x.graph().create<weave::ElementwiseOp>(hint, weave::Function::Bitcast, x.value());
}

} // namespace opweave::ops
