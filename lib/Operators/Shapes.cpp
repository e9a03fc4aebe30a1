// Operators that keep or repeat every element.
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

#include <set>

namespace opweave::ops {
namespace {

Shape paddedToRank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

/// Whether `size` is `min(of, limit)`, as a slice of a position table has. It is then 1 only where
/// `of` is, so the two can only be equal.
bool isCapped(const Dim &size, const Dim &of) {
  const Dim::Atom *atom = size.asAtom();
  return atom && atom->kind == Dim::Kind::Min &&
         ((atom->lhs == of && isNonNegative(atom->rhs - 2)) ||
          (atom->rhs == of && isNonNegative(atom->lhs - 2)));
}

std::set<int64_t> normalizeAxes(const Axes &axes, int64_t rank) {
  std::set<int64_t> normalized;
  for (int64_t axis : axes)
    if (!normalized.insert(normalizeAxis(axis, rank)).second)
      fail("axis {} is listed twice", axis);
  return normalized;
}

void checkImage(Tensor x, int64_t block) {
  if (x.rank() != 4 || block < 1)
    fail("it needs an input of rank 4 and a positive block size");
}

} // namespace

Shape broadcastShapes(const Shape &lhs, const Shape &rhs) {
  size_t rank = std::max(lhs.size(), rhs.size());
  Shape shape;
  for (auto [a, b] : llvm::zip(paddedToRank(lhs, rank), paddedToRank(rhs, rank))) {
    if (isCapped(a, b) || isCapped(b, a))
      shape.push_back(isCapped(a, b) ? b : a);
    else
      shape.push_back(Dim::apply(Dim::Kind::Broadcast, a, b));
    if (a.isConstant() && b.isConstant() && a != b && a != 1 && b != 1)
      fail("cannot combine the shapes {} and {}: they do not broadcast", str(lhs), str(rhs));
  }
  return shape;
}

Tensor broadcastTo(Tensor x, const Shape &shape) {
  std::string message = fmt::format("{} must broadcast to {}", str(x.shape()), str(shape));
  if (x.shape().size() > shape.size())
    throw Error(message);
  x = reshape(x, paddedToRank(x.shape(), shape.size()));
  Shape uncapped = x.shape();
  for (auto [from, to] : llvm::zip(uncapped, shape)) {
    if (isCapped(from, to))
      from = to;
    x.graph().requireZero((from - 1) * (from - to), message);
  }
  x = conform(x, uncapped);
  return uncapped == shape
             ? x
             : x.graph().create<weave::BroadcastOp>(x.type().withShape(shape), x.value());
}

Tensor conform(Tensor x, const Shape &shape) {
  if (x.shape() == shape)
    return x;
  std::string message =
      fmt::format("cannot combine sizes that differ: {} must be {}", str(x.shape()), str(shape));
  if (x.shape().size() != shape.size())
    throw Error(message);
  for (auto [from, to] : llvm::zip(x.shape(), shape))
    x.graph().requireZero(from - to, message);
  return x.graph().create<weave::SliceOp>(x.type().withShape(shape), x.value(), Shape(shape.size()),
                                          std::vector<int64_t>(shape.size(), 1));
}

Tensor reshape(Tensor x, const Shape &shape) {
  if (x.shape() == shape)
    return x;
  x.graph().requireZero(product(x.shape()) - product(shape),
                        fmt::format("cannot reshape {} to {}", str(x.shape()), str(shape)));
  return x.graph().create<weave::ReshapeOp>(x.type().withShape(shape), x.value());
}

Tensor squeeze(Tensor x, const Axes &axes) {
  std::set<int64_t> dropped = normalizeAxes(axes, x.rank());
  Shape unit = x.shape(), shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (dropped.contains(axis))
      unit[axis] = 1;
    else
      shape.push_back(unit[axis]);
  }
  return reshape(conform(x, unit), shape);
}

Tensor unsqueeze(Tensor x, const Axes &axes) {
  Shape shape = x.shape();
  for (int64_t axis : normalizeAxes(axes, x.rank() + std::ssize(axes)))
    shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor flatten(Tensor x, int64_t axis) {
  axis = axis == x.rank() ? axis : x.axis(axis);
  std::span<const Dim> shape = x.shape();
  return reshape(x, {product(shape.first(axis)), product(shape.subspan(axis))});
}

Tensor alongAxis(Tensor vector, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[normalizeAxis(axis, rank)] = product(vector.shape());
  return reshape(vector, shape);
}

Tensor transpose(Tensor x, const Axes &order) {
  return x.graph().create<weave::TransposeOp>(x.type(), x.value(), order);
}

Tensor transposeMatrices(Tensor x) {
  Axes order = identityOrder(x.rank());
  std::swap(order[x.axis(-1)], order[x.axis(-2)]);
  return transpose(x, order);
}

Tensor moveAxis(Tensor x, int64_t from, int64_t to) {
  Axes order = identityOrder(x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Tensor aroundAxis(Tensor x, int64_t axis) {
  std::span<const Dim> shape = x.shape();
  axis = x.axis(axis);
  return reshape(x, {product(shape.first(axis)), shape[axis], product(shape.subspan(axis + 1))});
}

Tensor materialize(Tensor x) { return x.graph().create<weave::ReorderOp>(x.type(), x.value()); }

Tensor positionsAlong(Tensor x, int64_t axis) {
  return alongAxis(x.graph().iota(x.size(axis)), axis, x.rank());
}

Tensor tile(Tensor x, const Shape &repeats) {
  if (std::ssize(repeats) != x.rank())
    fail("it needs a repeat for each of {} axes", x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Shape copies = x.shape(), joined = x.shape();
    copies.insert(copies.begin() + axis, repeats[axis]);
    joined[axis] = joined[axis] * repeats[axis];
    x = reshape(broadcastTo(unsqueeze(x, {axis}), copies), joined);
  }
  return x;
}

Tensor depthToSpace(Tensor x, int64_t block, bool blockIsInner) {
  checkImage(x, block);
  Dim n = x.size(0), c = floorDiv(x.size(1), Dim(block) * block), h = x.size(2), w = x.size(3);
  x = blockIsInner ? transpose(reshape(x, {n, c, block, block, h, w}), {0, 1, 4, 2, 5, 3})
                   : transpose(reshape(x, {n, block, block, c, h, w}), {0, 3, 4, 1, 5, 2});
  return reshape(x, {n, c, h * block, w * block});
}

Tensor spaceToDepth(Tensor x, int64_t block, bool blockIsInner) {
  checkImage(x, block);
  Dim n = x.size(0), c = x.size(1), h = floorDiv(x.size(2), block), w = floorDiv(x.size(3), block);
  x = transpose(reshape(x, {n, c, h, block, w, block}),
                blockIsInner ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4});
  return reshape(x, {n, c * block * block, h, w});
}

} // namespace opweave::ops
