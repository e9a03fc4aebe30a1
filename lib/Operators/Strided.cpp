// Strides become reshapes, slices, transposes and broadcasts wherever they can, because those
// cancel and turn into layouts. Only overlapping reads and gapped writes need computed positions.
#include "opweave/Operators/Library.h"

namespace opweave::ops {
namespace {

ElementType unsignedOfWidth(ElementType type) {
  return findElementType(ElementType::Kind::Unsigned, type.bytes).value();
}

/// The axes that move through memory, largest stride first, and then the others.
Axes byStride(const Placement &placement) {
  Axes order = identityOrder(std::ssize(placement.sizes));
  std::ranges::sort(order, {}, [&](int64_t axis) {
    return std::pair(placement.sizes[axis] == 1 ? 0 : -placement.strides[axis], axis);
  });
  return order;
}

/// Whether the elements fill a range, each place once.
bool isDense(const Placement &placement) {
  int64_t expected = 1;
  Axes order = byStride(placement);
  for (int64_t axis : llvm::reverse(order)) {
    if (placement.sizes[axis] != 1 && placement.strides[axis] != expected)
      return false;
    expected *= placement.sizes[axis];
  }
  return true;
}

Tensor offsetsOf(Graph &graph, const Placement &placement) {
  Tensor offsets = graph.size(placement.offset);
  for (auto [axis, size, stride] : llvm::enumerate(placement.sizes, placement.strides))
    offsets = offsets + alongAxis(graph.iota(size) * graph.size(stride), static_cast<int64_t>(axis),
                                  std::ssize(placement.sizes));
  return offsets;
}

} // namespace

int64_t Placement::end() const {
  Dim last = offset;
  for (auto [size, stride] : llvm::zip(sizes, strides))
    last = last + Dim(size - 1) * stride;
  return (last + 1).constant();
}

Tensor reinterpret(Tensor buffer, ElementType type) {
  int64_t from = buffer.element().bytes, to = type.bytes;
  if (from == to)
    return bitcast(buffer, type);
  Tensor bits = bitcast(buffer, unsignedOfWidth(buffer.element()));
  int64_t parts = std::max(from, to) / std::min(from, to);
  Tensor shifts = cast(buffer.graph().iota(parts) * static_cast<double>(8 * std::min(from, to)),
                       unsignedOfWidth(from > to ? buffer.element() : type));
  if (from > to)
    return bitcast(reshape(cast(unsqueeze(bits, {1}) >> shifts, unsignedOfWidth(type)),
                           {buffer.size(0) * parts}),
                   type);
  Dim count = ceilDiv(buffer.size(0), parts);
  bits = reshape(padAxis(bits, 0, 0, count * parts - buffer.size(0)), {count, parts});
  return bitcast(squeeze(sum(cast(bits, shifts.element()) << shifts, {1}), {1}), type);
}

Tensor readStrided(Tensor buffer, const Placement &placement) {
  // The buffer as a dense block in which the tensor is a corner.
  Axes order = byStride(placement);
  Shape block, corner;
  int64_t outerStride = 0;
  for (int64_t axis : order) {
    int64_t size = placement.sizes[axis], stride = size == 1 ? 0 : placement.strides[axis];
    corner.emplace_back(stride == 0 ? 1 : size);
    if (stride != 0 && outerStride != 0 &&
        (outerStride % stride != 0 || outerStride / stride < size))
      return gatherAt(padAxis(buffer, 0, 0, placement.end() - buffer.size(0)),
                      offsetsOf(buffer.graph(), placement), 0);
    block.push_back(stride == 0 || outerStride == 0 ? corner.back() : outerStride / stride);
    outerStride = stride == 0 ? outerStride : stride;
  }
  block.emplace_back(std::max<int64_t>(outerStride, 1));
  Tensor x =
      padAxis(buffer, 0, -placement.offset, placement.offset + product(block) - buffer.size(0));
  x = reshape(x, block);
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    x = take(x, axis, 0, axis < std::ssize(corner) ? corner[axis] : 1);
  x = transpose(reshape(x, corner), unpermute(identityOrder(std::ssize(order)), order));
  return broadcastTo(x, Shape(placement.sizes.begin(), placement.sizes.end()));
}

Tensor writeStrided(Tensor buffer, const Placement &placement, Tensor value) {
  Dim length = buffer.size(0), end = placement.end();
  Tensor longer = padAxis(buffer, 0, 0, max(end - length, 0));
  if (!isDense(placement))
    return take(scatterAt(longer, offsetsOf(buffer.graph(), placement), value, 0), 0, 0, length);
  Tensor written = reshape(transpose(value, byStride(placement)), {product(value.shape())});
  std::array parts{take(longer, 0, 0, placement.offset), written,
                   take(longer, 0, end, longer.size(0) - end)};
  return take(concat(parts, 0), 0, 0, length);
}

} // namespace opweave::ops
