// Each op's type rule. Its messages reach users, since the operator library builds ops through it.
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/Functions.h"
#include "opweave/Support/Error.h"

namespace opweave::weave {
namespace {

void checkAxis(int64_t axis, TensorType type) {
  if (axis < 0 || axis >= type.getRank())
    fail("axis {} is out of range for {}", axis, type.describe());
}

void checkLength(size_t length, int64_t expected, const char *what) {
  if (static_cast<int64_t>(length) != expected)
    fail("it needs {} {}, and has {}", expected, what, length);
}

[[noreturn]] void failToCombine(TensorType lhs, TensorType rhs, const char *why) {
  fail("cannot combine {} with {}: {}", lhs.describe(), rhs.describe(), why);
}

void checkSameElement(TensorType lhs, TensorType rhs) {
  if (lhs.getElement() != rhs.getElement())
    failToCombine(lhs, rhs, "the element types differ");
}

/// The element type of the sums.
ElementType checkFactors(mlir::Operation *contraction) {
  TensorType input = typeOf(contraction->getOperand(0)),
             weights = typeOf(contraction->getOperand(1));
  if (!widens(contraction)) {
    checkSameElement(input, weights);
    identityOf(Function::Mul, input.getElement());
    return input.getElement();
  }
  auto bothAre = [&](std::initializer_list<ElementType> types) {
    return llvm::is_contained(types, input.getElement()) &&
           llvm::is_contained(types, weights.getElement()) &&
           weights.getElement().bytes <= input.getElement().bytes;
  };
  if (bothAre({kInt8, kUInt8, kInt16}))
    return kInt32;
  if (!bothAre({kFloat16, kBFloat16, kFloat32}))
    failToCombine(input, weights, "it cannot widen these types");
  return kFloat32;
}

void checkWholeWords(mlir::Operation *contraction, const Dim &depth) {
  if (mod(depth, wordLengthOf(contraction)) != 0)
    fail("a depth of {} is not a whole number of words", depth.str());
}

/// Symbolic sizes are checked at run time instead, by `weave.require`.
bool differ(const Dim &lhs, const Dim &rhs) {
  return isNonNegative(lhs - rhs - 1) || isNonNegative(rhs - lhs - 1);
}

} // namespace

mlir::LogicalResult verifyTensorOp(mlir::Operation *op) {
  return diagnose(op->getLoc(), [&] {
    TensorType inferred = llvm::cast<TensorOp>(op).inferType();
    if (inferred != op->getResult(0).getType())
      fail("the result must be a row-major {}", inferred.describe());
  });
}

Dim windowCount(const Dim &extent, int64_t size, int64_t stride, int64_t dilation) {
  if (size < 1 || stride < 1 || dilation < 1)
    fail("the kernel size ({}), stride ({}) and dilation ({}) must be positive", size, stride,
         dilation);
  Dim span = Dim(size - 1) * dilation + 1;
  Dim count = floorDiv(extent - span, stride) + 1;
  if (boundsOf(count).high < 0)
    fail("a window of {} does not fit into a size of {}", span.str(), extent.str());
  return count;
}

TensorType ConstantOp::inferType() {
  HostTensor stored = fromAttribute(getValue());
  if (Shape(stored.shape().begin(), stored.shape().end()) !=
          getType().getLayout().storedShape(getType().getShape()) ||
      stored.type() != getType().getElement())
    fail("a value of {} does not store {}", stored.describe(), getType().describe());
  return getType();
}

TensorType IotaOp::inferType() {
  checkLength(getType().getRank(), 1, "axes");
  return TensorType::of(getContext(), getType().getShape(), kInt64);
}

TensorType DimOp::inferType() { return TensorType::of(getContext(), {}, kInt64); }

TensorType ElementwiseOp::inferType() {
  const FunctionInfo &info = infoOf(getFunction());
  checkLength(getInputs().size(), static_cast<int64_t>(info.arity), "operands");
  TensorType last = typeOf(getInputs().back());
  for (auto [i, input] : llvm::enumerate(getInputs())) {
    if (shapeOf(input) != last.getShape())
      failToCombine(typeOf(input), last, "the shapes differ");
    if (getFunction() != Function::Select || i > 0)
      checkSameElement(typeOf(input), last);
    else if (!typeOf(input).getElement().isBool())
      fail("the condition must be bool");
  }
  if (!info.accepts(last.getElement()))
    fail("{} does not take {}", stringifyFunction(getFunction()).str(), last.getElement().name);
  ElementType chosen = getType().getElement();
  if (getFunction() == Function::Bitcast &&
      (chosen.bytes != last.getElement().bytes || chosen.isBool() || last.getElement().isBool()))
    fail("a bitcast needs numbers of one width");
  if (info.result == FunctionInfo::Result::Chosen)
    return getType().withShape(last.getShape());
  return TensorType::of(getContext(), last.getShape(),
                        info.result == FunctionInfo::Result::Bool ? kBool : last.getElement());
}

TensorType ReshapeOp::inferType() {
  TensorType input = getInput().getType();
  if (differ(product(input.getShape()), product(getType().getShape())))
    fail("cannot reshape {} to {}", input.describe(), str(getType().getShape()));
  return input.withShape(getType().getShape());
}

TensorType TransposeOp::inferType() {
  TensorType input = getInput().getType();
  if (std::ssize(getPermutation()) != input.getRank() || !isPermutation(getPermutation()))
    fail("[{}] is not an order of the axes of {}", fmt::join(getPermutation(), ", "),
         input.describe());
  return input.withShape(permute(input.getShape(), getPermutation()));
}

TensorType BroadcastOp::inferType() {
  TensorType input = getInput().getType();
  checkLength(getType().getRank(), input.getRank(), "axes");
  for (auto [from, to] : llvm::zip(input.getShape(), getType().getShape()))
    if (differ(from, 1) && differ(from, to))
      fail("cannot broadcast {} to {}", input.describe(), str(getType().getShape()));
  return input.withShape(getType().getShape());
}

TensorType SliceOp::inferType() {
  TensorType input = getInput().getType();
  checkLength(getType().getRank(), input.getRank(), "axes");
  checkLength(getStarts().size(), input.getRank(), "starts");
  checkLength(getSteps().size(), input.getRank(), "steps");
  for (auto [size, count, start, step] :
       llvm::zip(input.getShape(), getType().getShape(), getStarts(), getSteps()))
    for (const Dim &position : {start, start + (count - 1) * step})
      if (isNonNegative(count - 1) &&
          (isNonNegative(-1 - position) || isNonNegative(position - size)))
        fail("the slice reaches outside {}", input.describe());
  return input.withShape(getType().getShape());
}

TensorType PadOp::inferType() {
  TensorType input = getInput().getType();
  checkLength(getBefore().size(), input.getRank(), "leading pads");
  checkLength(getAfter().size(), input.getRank(), "trailing pads");
  if (getFill().getType() != input.withShape({}))
    fail("the fill must be a scalar of {}", input.getElement().name);
  Shape shape = input.getShape();
  for (auto [size, before, after] : llvm::zip(shape, getBefore(), getAfter()))
    size = before + size + after;
  return input.withShape(shape);
}

TensorType ConcatOp::inferType() {
  if (getInputs().empty())
    fail("it needs an operand");
  TensorType first = typeOf(getInputs()[0]);
  checkAxis(static_cast<int64_t>(getAxis()), first);
  Shape shape = first.getShape();
  for (mlir::Value input : getInputs().drop_front()) {
    checkSameElement(first, typeOf(input));
    if (typeOf(input).getRank() != first.getRank())
      failToCombine(first, typeOf(input), "the ranks differ");
    Shape joined = shapeOf(input);
    joined[getAxis()] = shape[getAxis()] = shape[getAxis()] + joined[getAxis()];
    if (joined != shape)
      failToCombine(first, typeOf(input), "they differ along another axis");
  }
  return first.withShape(shape);
}

TensorType WindowOp::inferType() {
  TensorType input = getInput().getType();
  int64_t axes = std::ssize(getSizes()), first = input.getRank() - axes;
  checkAxis(first, input);
  checkLength(getStrides().size(), axes, "strides");
  checkLength(getDilations().size(), axes, "dilations");
  Shape shape = input.getShape();
  for (int64_t i = 0; i < axes; ++i) {
    shape[first + i] =
        windowCount(shape[first + i], getSizes()[i], getStrides()[i], getDilations()[i]);
    shape.emplace_back(getSizes()[i]);
  }
  return input.withShape(shape);
}

TensorType ReorderOp::inferType() { return getInput().getType().withLayout(getType().getLayout()); }

TensorType GatherOp::inferType() {
  TensorType input = getInput().getType(), indices = getIndices().getType();
  auto axis = static_cast<int64_t>(getAxis());
  checkAxis(axis, input);
  if (indices.getElement() != kInt64)
    fail("the indices must be int64");
  Shape shape = input.getShape();
  shape.insert(shape.erase(shape.begin() + axis), indices.getShape().begin(),
               indices.getShape().end());
  return input.withShape(shape);
}

TensorType ReduceOp::inferType() {
  TensorType input = getInput().getType();
  identityOf(getFunction(), input.getElement());
  Shape shape = input.getShape();
  for (int64_t axis : getAxes()) {
    checkAxis(axis, input);
    shape[axis] = 1;
  }
  if (!getLimits().empty())
    checkLength(getLimits().size(), std::ssize(getAxes()), "limits");
  for (mlir::Value limit : getLimits())
    if (shapeOf(limit) != shape || typeOf(limit).getElement() != kInt64)
      fail("a limit must be int64{}", str(shape));
  return input.withShape(shape);
}

TensorType ScatterOp::inferType() {
  TensorType input = getInput().getType(), indices = getIndices().getType();
  checkLength(input.getRank(), 3, "axes");
  if (indices.getElement() != kInt64 || indices.getRank() != 1)
    fail("the indices must be a vector of int64");
  if (getAdds())
    identityOf(Function::Add, input.getElement());
  Shape updates = input.getShape();
  updates[1] = indices.getShape()[0];
  if (getUpdates().getType().withLayout({}) != input.withShape(updates))
    failToCombine(input, getUpdates().getType(), "there must be an update for each index");
  return input.withLayout({});
}

TensorType ScanOp::inferType() {
  TensorType input = getInput().getType();
  checkLength(input.getRank(), 3, "axes");
  identityOf(getFunction(), input.getElement());
  return input.withLayout({});
}

TensorType SortOp::inferType() {
  TensorType input = getInput().getType();
  checkLength(input.getRank(), 3, "axes");
  checkLength(getType().getRank(), 3, "axes");
  Shape shape = input.getShape();
  shape[1] = getCount();
  if (!input.getElement().isInteger() || isNonNegative(shape[1] - 1 - input.getShape()[1]))
    fail("cannot take the {} largest along axis 1 of {}", getCount().str(), input.describe());
  return TensorType::of(getContext(), shape, kInt64);
}

TensorType MatmulOp::inferType() {
  TensorType input = getInput().getType(), weights = getWeights().getType();
  ElementType sums = checkFactors(*this);
  int64_t batchRank = weights.getRank() - 2;
  if (batchRank < 0 || input.getRank() < weights.getRank())
    failToCombine(input, weights, "a matrix product needs more axes");
  if (input.getShape().back() != weights.getShape()[batchRank])
    failToCombine(input, weights, "the inner sizes differ");
  if (!std::equal(weights.getShape().begin(), weights.getShape().end() - 2,
                  input.getShape().begin()))
    failToCombine(input, weights, "the batch sizes differ");
  Shape shape = input.getShape();
  checkWholeWords(*this, shape.back());
  shape.back() = weights.getShape().back();
  return TensorType::of(getContext(), shape, sums);
}

TensorType ConvOp::inferType() {
  TensorType input = getInput().getType(), weights = getWeights().getType();
  ElementType sums = checkFactors(*this);
  int64_t axes = input.getRank() - 2;
  const Shape &filter = weights.getShape();
  if (axes < 1 || weights.getRank() != axes + 3 || !isConstant(filter))
    failToCombine(input, weights, "the weights need a fixed size for each spatial axis");
  checkLength(getStrides().size(), axes, "strides");
  checkLength(getDilations().size(), axes, "dilations");
  checkLength(getBefore().size(), axes, "leading pads");
  checkLength(getAfter().size(), axes, "trailing pads");
  if (input.getShape()[1] != filter[0] * filter[2])
    fail("the input has {} channels, and the weights expect {} group(s) of {}",
         input.getShape()[1].str(), filter[0].str(), filter[2].str());
  checkWholeWords(*this, filter[2]);
  if (getFill() != 0 && wordLengthOf(*this) != 4)
    fail("only bytes that it widens can have a fill");
  Shape shape{input.getShape()[0], filter[0] * filter[1]};
  for (int64_t i = 0; i < axes; ++i)
    shape.push_back(windowCount(getBefore()[i] + input.getShape()[2 + i] + getAfter()[i],
                                filter[3 + i].constant(), getStrides()[i], getDilations()[i]));
  return TensorType::of(getContext(), shape, sums);
}

} // namespace opweave::weave
