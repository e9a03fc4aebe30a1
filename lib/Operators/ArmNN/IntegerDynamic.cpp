// Dynamic-range layers. Each row, or each image of a convolution, is quantized to int8 on every
// run, and the integer sums are scaled back to floats.
#include "Integer.h"

namespace opweave::ops {
namespace {

using weave::Function;

/// `x` is about `scale * (bytes - offset)`. Where it has a NaN, so does the scale.
struct Quantized {
  Tensor bytes, scale;
  Optional offset;
};

Tensor toInt8(Tensor steps) {
  return cast(clamp(roundAwayFromZero(steps), steps.like(INT8_MIN), steps.like(INT8_MAX)), kInt8);
}

Quantized quantizeOver(Tensor x, const Axes &axes, bool isAsymmetric) {
  if (!isAsymmetric) {
    Tensor range = reduce(Function::Max, abs(x), axes);
    return {toInt8(x * where(equal(range, 0), range, INT8_MAX / range)), range / INT8_MAX};
  }
  Tensor least = cast(minimum(reduce(Function::Min, x, axes), 0), kFloat64);
  Tensor spread = cast(maximum(reduce(Function::Max, x, axes), 0), kFloat64) - least;
  Tensor exact = where(equal(spread, 0), spread.like(1), spread / UINT8_MAX);
  Tensor scale = cast(exact, x.element()), offset = toInt8(INT8_MIN - least / exact);
  return {toInt8(cast(offset, x.element()) + x * (1 / scale)), scale, offset};
}

} // namespace

Tensor dynamicMatmul(Tensor x, Tensor weights, Tensor scales, bool isAsymmetric) {
  auto [bytes, scale, offset] = quantizeOver(x, {-1}, isAsymmetric);
  Tensor sums = integerMatmul(bytes, std::nullopt, weights, std::nullopt);
  if (offset)
    sums = sums - cast(*offset, kInt32) * sum(cast(weights, kInt32), {-2});
  return cast(sums, x.element()) * (scale * cast(scales, x.element()));
}

Optional dynamicProduct(const Node &n) {
  if (!quantizesInputs(n))
    return std::nullopt;
  std::optional<ProductLayer> layer = ProductLayer::of(n);
  if (!layer || !takesDynamicInputs(layer->weightsInfo) || outputInfo(n).isQuantized())
    return std::nullopt;
  bool isAsymmetric = n.is("DynamicQuantization", "Asymmetric");
  Tensor x = layer->input, scales = n.graph().vector(x.element(), layer->weightsInfo.scales);
  auto convolved = [&] {
    auto [bytes, scale, offset] = quantizeOver(x, axesFrom(1, x.rank()), isAsymmetric);
    return cast(layer->multiply(bytes, offset, layer->weights, std::nullopt), x.element()) *
           (scale * alongAxis(scales, 1, x.rank()));
  };
  Tensor y =
      layer->axis == 1 ? convolved() : dynamicMatmul(x, layer->weights, scales, isAsymmetric);
  if (n.has("BiasEnabled") && biasOf(n))
    y = y + alongAxis(reshape(toReal(n[2], inputInfo(n, 2)), {y.size(layer->axis)}), layer->axis,
                      y.rank());
  return activated(n, "FusedActivation", layer->axis == 1 ? inDataLayout(n, y) : y);
}

} // namespace opweave::ops
