#include "opweave/Operators/Conversions.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

Tensor centered(Tensor x, Optional zeroPoint, ElementType type) {
  return zeroPoint ? cast(x, type) - cast(*zeroPoint, type) : cast(x, type);
}

/// The `integer-products` pass finds the bytes again, and multiplies those.
Tensor centeredBytes(Tensor x, Optional zeroPoint) {
  if (x.element().bytes != 1 || !x.element().isInteger())
    fail("it takes int8 or uint8, and not {}", x.element().name);
  return centered(x, zeroPoint, kInt32);
}

/// The first `rank` axes, with the last axis joined to the channels. Those between have a size
/// of 1.
Tensor tapsAsChannels(Tensor x, int64_t rank) {
  Shape shape(x.shape().begin(), x.shape().begin() + rank);
  shape[1] = shape[1] * x.size(-1);
  return reshape(moveAxis(x, -1, 1), shape);
}

} // namespace

Tensor quantize(Tensor x, Tensor scale, Optional zeroPoint, ElementType type) {
  Tensor steps = cast(x, scale.element()) / scale;
  if (steps.element() == kFloat32 && type.isInteger() && type.bytes <= 2) {
    auto [low, high] = rangeOf(type);
    Tensor zero = zeroPoint ? cast(*zeroPoint, kFloat32) : steps.like(0);
    // The last cast drops the rounder's own bits.
    Tensor bits = bitcast(minimum(maximum(steps, low - zero), high - zero) + kRounder, kInt32);
    return cast(zeroPoint ? bits + cast(*zeroPoint, kInt32) : bits, type);
  }
  steps = isReal(type) ? steps : roundToEven(steps);
  if (zeroPoint)
    steps = steps + cast(*zeroPoint, steps.element());
  return saturatingCast(steps, type);
}

Tensor dequantize(Tensor x, Tensor scale, Optional zeroPoint) {
  ElementType exact = isReal(x.element()) ? kFloat32 : x.element().bytes < 4 ? kInt32 : kInt64;
  return cast(centered(x, zeroPoint, exact), scale.element()) * scale;
}

std::pair<Tensor, Tensor> chooseQuantization(Tensor x, ElementType type) {
  auto [low, high] = rangeOf(type);
  Axes all = axesFrom(0, x.rank());
  Tensor least = minimum(reduce(weave::Function::Min, x, all), 0);
  Tensor spread = maximum(reduce(weave::Function::Max, x, all), 0) - least;
  Tensor scale = where(equal(spread, 0), x.like(1), spread / (high - low));
  return {scale, cast(roundToEven(clamp(low - least / scale, x.like(low), x.like(high))), type)};
}

Tensor integerMatmul(Tensor a, Optional aZero, Tensor b, Optional bZero) {
  return matmul(centeredBytes(a, aZero), centeredBytes(b, bZero));
}

Tensor integerConv(Tensor x, Optional xZero, Tensor weights, Optional weightsZero, int64_t groups,
                   const Window &window) {
  window.check(x);
  Window rest = window;
  // One or two channels leave most of each word of bytes empty, so a row's taps fill it.
  if (groups == 1 && (x.size(1) == 1 || x.size(1) == 2) && weights.size(1) == x.size(1) &&
      weights.rank() == x.rank() && window.sizes.back() > 2 &&
      (!xZero || product(xZero->shape()) == 1)) {
    Tensor fill = xZero ? cast(*xZero, x.element()) : x.like(0);
    x = materialize(padSpatial(x, window.before, window.after, fill));
    rest.before = rest.after = Shape(window.sizes.size());
    Axes ones(window.sizes.size(), 1);
    Window row{ones, ones, ones, rest.before, rest.after};
    for (auto field : {&Window::sizes, &Window::strides, &Window::dilations})
      std::swap((row.*field).back(), (rest.*field).back());
    x = tapsAsChannels(windowsOf(x, row, fill), x.rank());
    auto regroup = [&](Tensor taps) { return tapsAsChannels(unsqueeze(taps, {-2}), x.rank()); };
    if (weightsZero && product(weightsZero->shape()) != 1)
      weightsZero = regroup(broadcastTo(*weightsZero, weights.shape()));
    weights = regroup(weights);
  }
  return conv(centeredBytes(x, xZero), centeredBytes(weights, weightsZero), groups, rest);
}

} // namespace opweave::ops
