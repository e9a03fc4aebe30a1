// A layout is a pad to whole blocks, a reshape that splits each blocked axis, and a transpose.
// These are ordinary ops, so they cancel against the model's own or join its kernels.
#include "opweave/Operators/Storage.h"

#include "opweave/Operators/Conversions.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// The bits of an integer type that are not its sign.
int64_t valueBits(ElementType type) { return 8 * type.bytes - type.isSigned(); }
int64_t highestOf(ElementType type) { return INT64_MAX >> (63 - valueBits(type)); }
int64_t lowestOf(ElementType type) { return type.isSigned() ? -1 - highestOf(type) : 0; }

Tensor saturateInteger(Tensor x, ElementType type) {
  bool narrows = valueBits(type) < valueBits(x.element());
  if (narrows)
    x = minimum(x, x.likeSize(highestOf(type)));
  if (x.element().isSigned() && (narrows || !type.isSigned()))
    x = maximum(x, x.likeSize(lowestOf(type)));
  return cast(x, type);
}

/// In five instructions and no branch. A `clamp` and a `cast` spend more on NaN and on wide values.
Tensor roundToNarrowInteger(Tensor x, ElementType type) {
  // Around this value, float32 steps by 1. Adding it rounds, and leaves the integer in the low
  // bits.
  constexpr double kUnitSteps = 0x1.8p23;
  Tensor low = x.likeSize(lowestOf(type)), high = x.likeSize(highestOf(type));
  x = where(equal(x, x), x, x.like(0));
  x = where(low < x, x, low);
  return cast(bitcast(where(x < high, x, high) + kUnitSteps, kInt32), type);
}

/// Integers saturate, and NaN becomes 0 among them.
Tensor convert(Tensor x, ElementType type, Rounding rounding) {
  if (rounding == Rounding::Down && !type.isInteger())
    fail("only a conversion to integers can round down, and this one is to {}", type.name);
  if (type.isInteger())
    x = widen(x);
  if (!type.isInteger() || x.element().isBool())
    return cast(x, type);
  if (x.element().isInteger())
    return saturateInteger(x, type);
  x = rounding == Rounding::Down ? floor(x) : x;
  if (x.element() == kFloat32 && type.bytes <= 2)
    return roundToNarrowInteger(x, type);
  // A float cannot hold the limits of a wide integer, but a cast to 64 bits saturates.
  return saturateInteger(cast(roundToEven(x), type == kUInt64 ? kUInt64 : kInt64), type);
}

Shape paddedShape(Shape shape, const Layout &layout) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    shape[axis] = ceilDiv(shape[axis], layout.blockedSize(axis)) * layout.blockedSize(axis);
  return shape;
}

/// The stored axes in the tensor's order, with each axis's blocks right after it.
Axes splitOrder(const Layout &layout, int64_t rank) {
  Axes owners = layout.order(rank);
  for (const Layout::Block &block : layout.blocks())
    owners.push_back(block.axis);
  Axes order = identityOrder(std::ssize(owners));
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(owners[axis], axis); });
  return order;
}

/// How many leading axes of weights a compensation has: the groups and the output channels.
int64_t compensatedRank(const LayoutTag &tag) { return tag.axes.starts_with('g') ? 2 : 1; }

/// A kernel that adds 128 to int8 activations, to make them unsigned, adds this to undo it.
Tensor compensationBytes(Tensor weights, const LayoutTag &tag) {
  Tensor totals = sum(cast(weights, kInt32), axesFrom(compensatedRank(tag), weights.rank()));
  return reinterpret(reshape(totals * -128, {product(totals.shape())}), weights.element());
}

Placement placementOf(const Shape &shape, const LayoutTag &tag) {
  if (!isConstant(shape) || product(shape) == 0)
    fail("strides need sizes that are fixed and positive, and the shape is {}; fix it with --dim "
         "or --shape",
         str(shape));
  return {0, evaluate(shape, {}), tag.strides};
}

void checkEachHasItsOwnPlace(const Placement &placement) {
  Axes axes = identityOrder(std::ssize(placement.sizes));
  std::ranges::sort(axes, {}, [&](int64_t axis) { return placement.strides[axis]; });
  int64_t span = 1;
  for (int64_t axis : axes) {
    if (placement.sizes[axis] > 1 && placement.strides[axis] < span)
      fail("an output's axes must not overlap, so axis {} needs a stride of at least {}", axis,
           span);
    span += (placement.sizes[axis] - 1) * placement.strides[axis];
  }
}

} // namespace

weave::TensorType storedType(weave::TensorType type, const StorageFormat &format) {
  const LayoutTag &tag = format.tag;
  if (tag.rank() != type.getRank())
    fail("{} has {} axes, and the tensor is {}; choose a layout of rank {}", tag.str(), tag.rank(),
         type.describe(), type.getRank());
  Shape shape = tag.layout.storedShape(type.getShape());
  if (tag.isStrided())
    shape = {placementOf(type.getShape(), tag).end()};
  if (tag.hasCompensation) {
    Shape padded = paddedShape(type.getShape(), tag.layout);
    Dim totals = product(std::span(padded).first(compensatedRank(tag)));
    shape = {product(shape) + totals * kInt32.bytes};
  }
  return weave::TensorType::of(type.getContext(), shape,
                               format.element.value_or(type.getElement()));
}

Tensor toStored(Tensor x, const StorageFormat &format) {
  weave::TensorType type = storedType(x.type(), format);
  const LayoutTag &tag = format.tag;
  if (tag.isStrided()) {
    Placement placement = placementOf(x.shape(), tag);
    checkEachHasItsOwnPlace(placement);
    x = convert(x, type.getElement(), format.rounding);
    return writeStrided(broadcastTo(x.like(0), type.getShape()), placement, x);
  }
  Shape blocked = tag.layout.storedShape(x.shape());
  // Padding comes before the conversion, where it guards a plain load.
  for (auto [axis, size] : llvm::enumerate(paddedShape(x.shape(), tag.layout)))
    if (const Dim &own = x.shape()[axis]; size != own)
      x = padAxis(x, static_cast<int64_t>(axis), 0, size - own);
  x = convert(x, type.getElement(), format.rounding);
  Axes order = splitOrder(tag.layout, x.rank());
  Tensor stored = transpose(reshape(x, permute(blocked, order)),
                            unpermute(identityOrder(std::ssize(order)), order));
  if (!tag.hasCompensation)
    return stored;
  // In one kernel with the flat concat, the transpose would need a division in each lane.
  std::array parts{reshape(materialize(stored), {product(blocked)}), compensationBytes(x, tag)};
  return concat(parts, 0);
}

Tensor fromStored(Tensor stored, weave::TensorType type, const StorageFormat &format) {
  const LayoutTag &tag = format.tag;
  const Shape &shape = type.getShape();
  if (tag.isStrided())
    return convert(readStrided(stored, placementOf(shape, tag)), type.getElement(),
                   format.rounding);
  Shape blocked = tag.layout.storedShape(shape);
  if (tag.hasCompensation)
    stored = reshape(take(stored, 0, 0, product(blocked)), blocked);
  Tensor x = reshape(transpose(stored, splitOrder(tag.layout, type.getRank())),
                     paddedShape(shape, tag.layout));
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (x.size(axis) != shape[axis])
      x = take(x, axis, 0, shape[axis]);
  return convert(x, type.getElement(), format.rounding);
}

} // namespace opweave::ops
