#include "opweave/Operators/Blocks.h"

#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

void checkBlock(Tensor x, const Axes &block) {
  if (std::ssize(block) > x.rank() - 2 || llvm::any_of(block, [](int64_t b) { return b < 1; }))
    fail("the block [{}] must be positive, and fit the spatial axes of {}", fmt::join(block, ", "),
         x.type().describe());
}

/// Makes two axes of one.
Tensor splitAxis(Tensor x, int64_t axis, const Dim &outer, const Dim &inner) {
  x.graph().requireZero(
      outer * inner - x.size(axis),
      fmt::format("the size {} is no multiple of the block or group", x.size(axis).str()));
  Shape shape = x.shape();
  shape[axis] = inner;
  shape.insert(shape.begin() + axis, outer);
  return reshape(x, shape);
}

/// Makes one axis of `axis` and the next.
Tensor joinAxes(Tensor x, int64_t axis) {
  Shape shape = x.shape();
  shape[axis] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return reshape(x, shape);
}

/// Whether the parts follow each other along `axis`, and span the other axes.
bool isRowAlong(std::span<const Tensor> parts, std::span<const Shape> origins, const Shape &whole,
                int64_t axis) {
  Shape next(whole.size()), shape = whole;
  for (auto [part, origin] : llvm::zip(parts, origins)) {
    shape[axis] = part.size(axis);
    if (origin != next || part.shape() != shape)
      return false;
    next[axis] = next[axis] + shape[axis];
  }
  return true;
}

} // namespace

Tensor spaceToBatch(Tensor x, const Axes &block, const Shape &before, const Shape &after,
                    Tensor fill) {
  checkBlock(x, block);
  Shape leading = before, trailing = after;
  leading.resize(x.rank() - 2);
  trailing.resize(x.rank() - 2);
  x = padSpatial(x, leading, trailing, fill);
  for (int64_t i = std::ssize(block) - 1; i >= 0; --i) {
    x = splitAxis(x, 2 + i, floorDiv(x.size(2 + i), block[i]), block[i]);
    x = joinAxes(moveAxis(x, 3 + i, 0), 0);
  }
  return x;
}

Tensor batchToSpace(Tensor x, const Axes &block, const Shape &before, const Shape &after) {
  checkBlock(x, block);
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    x = splitAxis(x, 0, block[i], floorDiv(x.size(0), block[i]));
    x = padAxis(joinAxes(moveAxis(x, 0, 3 + i), 2 + i), 2 + i, 0 - before[i], 0 - after[i]);
  }
  return x;
}

Tensor shuffle(Tensor x, int64_t axis, int64_t groups) {
  if (groups < 1)
    fail("it needs a positive number of groups");
  axis = x.axis(axis);
  Tensor runs = splitAxis(x, axis, groups, floorDiv(x.size(axis), groups));
  return reshape(moveAxis(runs, axis, axis + 1), x.shape());
}

Tensor assemble(std::span<const Tensor> parts, std::span<const Shape> origins) {
  Shape whole(parts[0].rank());
  for (auto [part, origin] : llvm::zip(parts, origins)) {
    if (part.rank() != std::ssize(whole))
      fail("the parts must have the same rank");
    for (auto [size, start, length] : llvm::zip(whole, origin, part.shape()))
      size = max(size, start + length);
  }
  for (int64_t axis = 0; axis < std::ssize(whole); ++axis)
    if (isRowAlong(parts, origins, whole, axis))
      return concat(parts, axis);
  Tensor zero = parts[0].like(0), yes = cast(zero.like(1), kBool), all = zero;
  for (auto [part, origin] : llvm::reverse(llvm::zip_equal(parts, origins))) {
    Shape after;
    for (auto [size, start, length] : llvm::zip(whole, origin, part.shape()))
      after.push_back(size - start - length);
    all = where(pad(broadcastTo(yes, part.shape()), origin, after, yes.like(0)),
                pad(part, origin, after, zero), all);
  }
  return all;
}

} // namespace opweave::ops
