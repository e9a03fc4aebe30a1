#include "opweave/Operators/Conversions.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

Tensor centered(Tensor x, Optional zeroPoint, ElementType type) {
  return zeroPoint ? cast(x, type) - cast(*zeroPoint, type) : cast(x, type);
}

/// Puts each element of the second half of `axis` beside one of the first, as two int16s. A kernel
/// then does two products in each lane, exactly.
Tensor inPairs(Tensor x, Optional zeroPoint, int64_t axis) {
  if (x.element().bytes != 1 || !x.element().isInteger())
    fail("it takes int8 or uint8, and not {}", x.element().name);
  Dim half = ceilDiv(x.size(axis), 2);
  x = padAxis(centered(x, zeroPoint, kInt32), axis, 0, 2 * half - x.size(axis));
  return (take(x, axis, 0, half) & 0xffff) | (take(x, axis, half, half) << 16);
}

} // namespace

Tensor quantize(Tensor x, Tensor scale, Optional zeroPoint, ElementType type) {
  Tensor steps = cast(x, scale.element()) / scale;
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
  a.graph().requireZero(a.size(-1) - b.size(-2),
                        fmt::format("cannot combine {} with {}: the inner sizes differ",
                                    str(a.shape()), str(b.shape())));
  return matmul(inPairs(a, aZero, -1), inPairs(b, bZero, -2), /*isPaired=*/true);
}

Tensor integerConv(Tensor x, Optional xZero, Tensor weights, Optional weightsZero, int64_t groups,
                   const Window &window) {
  if (groups != 1 || x.size(1) != weights.size(1))
    return conv(centered(x, xZero, kInt32), centered(weights, weightsZero, kInt32), groups, window);
  return conv(inPairs(x, xZero, 1), inPairs(weights, weightsZero, 1), 1, window, /*isPaired=*/true);
}

} // namespace opweave::ops
