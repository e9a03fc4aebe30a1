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
  return conv(centeredBytes(x, xZero), centeredBytes(weights, weightsZero), groups, window);
}

} // namespace opweave::ops
