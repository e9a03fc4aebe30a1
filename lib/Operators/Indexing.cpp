// Operators that pick, join or surround elements.
#include "opweave/Operators/Measures.h"
#include "opweave/Operators/Selections.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// Exporters write "to the end" as the largest int32 or int64.
constexpr int64_t kEndless = std::numeric_limits<int32_t>::max();

Dim clampPosition(const Dim &position, const Dim &size, const Dim &low, const Dim &high) {
  bool fitsInt32 = !size.isConstant() || size.constant() < kEndless;
  int64_t endless = fitsInt32 ? kEndless : kMaxTensorBytes;
  if (position.isConstant() && (position.constant() >= endless || position.constant() <= -endless))
    return position.constant() > 0 ? high : min(low, high);
  Dim isNegative = min(max(position * -1, 0), 1);
  return min(max(position + size * isNegative, low), high);
}

/// For amounts below the size, which need no computed positions.
Tensor padOnce(Tensor x, int64_t axis, const Dim &before, const Dim &after, PadMode mode) {
  const Dim &size = x.size(axis);
  auto side = [&](const Dim &count, bool isBefore) {
    if (mode == PadMode::Wrap)
      return take(x, axis, isBefore ? size - count : 0, count);
    Dim skipped = mode == PadMode::Reflect;
    if (mode != PadMode::Edge)
      return take(x, axis, isBefore ? count - 1 + skipped : size - 1 - skipped, count, -1);
    return take(x, axis, isBefore ? 0 : size - 1, count, 0);
  };
  return concat(std::array{side(before, true), x, side(after, false)}, axis);
}

/// Brings positions in the padding back into [0, last].
Tensor foldPositions(Tensor positions, Tensor last, PadMode mode) {
  if (mode == PadMode::Edge)
    return minimum(maximum(positions, 0), last);
  if (mode == PadMode::Wrap)
    return floorMod(positions, last + 1);
  if (mode == PadMode::Reflect)
    return last - abs(abs(positions) % (last * 2) - last);
  return minimum(floorMod(positions, last * 2 + 2), floorMod(-1 - positions, last * 2 + 2));
}

} // namespace

Tensor take(Tensor x, int64_t axis, const Dim &start, const Dim &count, int64_t step) {
  axis = x.axis(axis);
  Shape starts(x.rank()), shape = x.shape();
  std::vector<int64_t> steps(x.rank(), 1);
  starts[axis] = start;
  shape[axis] = count;
  steps[axis] = step;
  return x.graph().create<weave::SliceOp>(x.type().withShape(shape), x.value(), starts, steps);
}

Tensor flip(Tensor x, int64_t axis) { return take(x, axis, x.size(axis) - 1, x.size(axis), -1); }

Tensor padAxis(Tensor x, int64_t axis, const Dim &before, const Dim &after) {
  if (isNonNegative(0 - before) && isNonNegative(0 - after))
    return take(x, axis, 0 - before, before + x.size(axis) + after);
  Shape leading(x.rank()), trailing(x.rank());
  leading[x.axis(axis)] = before;
  trailing[x.axis(axis)] = after;
  return pad(x, leading, trailing, x.like(0));
}

Tensor dilate(Tensor x, int64_t axis, int64_t factor) {
  if (factor == 1)
    return x;
  axis = x.axis(axis);
  Shape shape = x.shape();
  shape[axis] = shape[axis] * factor;
  Tensor spread = reshape(padAxis(unsqueeze(x, {axis + 1}), axis + 1, 0, factor - 1), shape);
  return take(spread, axis, 0, max(shape[axis] - factor + 1, 0));
}

Tensor slice(Tensor x, int64_t axis, const Dim &start, const Dim &end, int64_t step) {
  if (step == 0)
    fail("a step is 0");
  step = std::clamp(step, -kEndless, kEndless);
  Dim size = x.size(axis), last = step > 0 ? size : size - 1;
  Dim from = clampPosition(start, size, 0, last);
  Dim to = clampPosition(end, size, step > 0 ? 0 : -1, last);
  Dim distance = max(step > 0 ? to - from : from - to, 0);
  return take(x, x.axis(axis), from, ceilDiv(distance, std::abs(step)), step);
}

std::vector<Tensor> split(Tensor x, int64_t axis, const Shape &sizes) {
  Dim start;
  for (const Dim &size : sizes)
    start = start + size;
  x.graph().requireZero(start - x.size(axis), fmt::format("the parts {} must add up to {}",
                                                          str(sizes), x.size(axis).str()));
  std::vector<Tensor> parts;
  start = 0;
  for (const Dim &size : sizes) {
    parts.push_back(take(x, x.axis(axis), start, size, 1));
    start = start + size;
  }
  return parts;
}

Tensor concat(std::span<const Tensor> parts, int64_t axis) {
  Tensor first = parts[0];
  axis = first.axis(axis);
  llvm::SmallVector<mlir::Value> values;
  for (Tensor part : parts) {
    Shape shape = first.shape();
    shape[axis] = part.size(axis);
    if (shape[axis] != 0)
      values.push_back(conform(part, shape).value());
  }
  if (values.size() <= 1)
    return values.empty() ? first : Tensor(first.graph(), values[0]);
  return first.graph().create<weave::ConcatOp>(first.type(), values, axis);
}

Tensor stack(std::vector<Tensor> parts, int64_t axis) {
  for (Tensor &part : parts)
    part = unsqueeze(part, {axis});
  return concat(parts, axis);
}

Tensor pad(Tensor x, const Shape &before, const Shape &after, Tensor fill) {
  return x.graph().create<weave::PadOp>(x.type(), x.value(), reshape(fill, {}).value(), before,
                                        after);
}

Tensor pad(Tensor x, const Shape &before, const Shape &after, PadMode mode) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0)
      continue;
    // Negative amounts crop first, so what they remove is not copied into the other side.
    Dim cropped = min(before[axis], 0), size = x.size(axis) + cropped + min(after[axis], 0);
    x = take(x, axis, cropped * -1, size, 1);
    if (isNonNegative(size - 1 - max(before[axis], after[axis]))) {
      x = padOnce(x, axis, max(before[axis], 0), max(after[axis], 0), mode);
      continue;
    }
    Tensor positions = x.graph().iota(max(before[axis], 0) + size + max(after[axis], 0));
    positions = positions - positions.likeSize(max(before[axis], 0));
    x = gatherAt(x, foldPositions(positions, positions.likeSize(size - 1), mode), axis);
  }
  return x;
}

Tensor padByData(Tensor x, int64_t axis, Tensor before, Tensor after,
                 std::variant<PadMode, Tensor> how) {
  Tensor size = x.graph().size(x.size(axis)), cropped = minimum(before, 0);
  Tensor positions = x.graph().iota(measureSizes(before + size + after)[0]) - before;
  if (const auto *mode = std::get_if<PadMode>(&how)) {
    Tensor last = size + cropped + minimum(after, 0) - 1;
    return gatherAt(x, foldPositions(positions + cropped, last, *mode) - cropped, axis);
  }
  Shape one(x.rank());
  one[x.axis(axis)] = 1;
  return gatherAt(pad(x, Shape(x.rank()), one, std::get<Tensor>(how)),
                  where((0 <= positions) & (positions < size), positions, size), axis);
}

} // namespace opweave::ops
