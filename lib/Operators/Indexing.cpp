// Operators that pick, join or surround elements.
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"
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

Tensor take(Tensor x, int64_t axis, const Dim &start, const Dim &count, int64_t step) {
  Shape starts(x.rank()), shape = x.shape();
  std::vector<int64_t> steps(x.rank(), 1);
  starts[axis] = start;
  shape[axis] = count;
  steps[axis] = step;
  return x.graph().create<weave::SliceOp>(x.type().withShape(shape), x.value(), starts, steps);
}

} // namespace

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

Tensor gather(Tensor x, Tensor indices, int64_t axis) {
  axis = x.axis(axis);
  Dim size = x.size(axis);
  if (indices.rank() == 0)
    if (std::optional<HostTensor> constant = evaluateConstant(indices.value())) {
      Dim position = constant->values<int64_t>()[0];
      std::string message =
          fmt::format("index {} is out of range for a size of {}", position.str(), size.str());
      x.graph().require(size + position, message);
      x.graph().require(size - 1 - position, message);
      return squeeze(take(x, axis, position.constant() < 0 ? size + position : position, 1, 1),
                     {axis});
    }
  indices = cast(indices, kInt64);
  indices = where(indices < 0, indices + indices.likeSize(size), indices);
  return x.graph().create<weave::GatherOp>(x.type(), x.value(), indices.value(), axis);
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
    Tensor positions = x.graph().iota(max(before[axis], 0) + size + max(after[axis], 0));
    positions = positions - positions.likeSize(max(before[axis], 0));
    Tensor last = positions.likeSize(size - 1);
    if (mode == PadMode::Edge)
      positions = minimum(maximum(positions, 0), last);
    else if (mode == PadMode::Wrap)
      positions = floorMod(positions, last + 1);
    else
      positions = last - abs(abs(positions) % (last * 2) - last);
    x = gather(x, positions, axis);
  }
  return x;
}

} // namespace opweave::ops
