// Quantized convolutions and matrix products: exact sums, a bias in their units, and then one of
// three ways to scale them.
#include "Integer.h"
#include "opweave/Operators/Conversions.h"

#include <cmath>

namespace opweave::ops {
namespace {

Optional offsetOf(Graph &graph, const TensorInfo &info) {
  if (info.offsets[0] == 0)
    return std::nullopt;
  return graph.constant(HostTensor::of<int64_t>(info.type, {}, {info.offsets[0]}));
}

Tensor centered(Tensor x, Optional offset) {
  return offset ? cast(x, kInt32) - cast(*offset, kInt32) : cast(x, kInt32);
}

/// The axis of the weights that has the result's channels. Nothing for other layers.
std::optional<int64_t> weightsChannelAxis(const Node &n) {
  const std::string &name = n.op.name;
  if (name == "Convolution2d" || name == "TransposeConvolution2d")
    return 0;
  if (name == "DepthwiseConvolution2d" || name == "Convolution3d")
    return -1;
  if (name == "FullyConnected")
    return n.flag("TransposeWeightMatrix") ? 0 : -1;
  if (name != "BatchMatMul" || n.flag("AdjointX") || n.flag("AdjointY") ||
      channelAxis(n, "DataLayoutX") != 1 || channelAxis(n, "DataLayoutY") != 1)
    return std::nullopt;
  return n.flag("TransposeY") ? -2 : -1;
}

/// An int16 is multiplied as its two bytes, so that no int32 sum overflows. It gives int64.
Tensor byBytes(Tensor x, const std::function<Tensor(Tensor)> &multiply) {
  if (x.element().bytes == 1)
    return multiply(x);
  return (cast(multiply(cast(x >> 8, kInt8)), kInt64) << 8) +
         cast(multiply(cast(x, kUInt8)), kInt64);
}

/// A number for each channel of `sums`, or one for all.
template <typename T>
Tensor perChannel(Tensor sums, int64_t axis, ElementType type, const std::vector<T> &values) {
  if (llvm::all_equal(values))
    return sums.graph().constant(HostTensor::of<T>(type, {}, {values[0]}));
  return alongAxis(sums.graph().vector(type, values), axis, sums.rank());
}

/// The offset and the clamp, for sums that are scaled already.
Tensor stored(Tensor steps, const OutputStage &stage) {
  auto [least, most] = rangeOf(stage.type);
  return cast(clamp(steps + steps.likeSize(stage.offset),
                    steps.like(std::max(least, static_cast<double>(stage.low))),
                    steps.like(std::min(most, static_cast<double>(stage.high)))),
              stage.type);
}

/// One rounding, with ties away from zero. Adding the rounder breaks ties to even, so the scales
/// are made a few last places larger.
Tensor scaledInFloat64(Tensor sums, std::vector<double> scales, const OutputStage &stage) {
  constexpr double kRounder64 = 0x1.8p52, kLimit = 0x1p30;
  for (double &scale : scales)
    scale *= 1 + 0x1p-50;
  Tensor steps = cast(sums, kFloat64) * perChannel(sums, stage.axis, kFloat64, scales);
  if (sums.element() != kInt32 || std::ranges::max(scales) > 0.5)
    steps = clamp(steps, steps.like(-kLimit), steps.like(kLimit));
  return stored(cast(bitcast(steps + kRounder64, kInt64), kInt32), stage);
}

/// One rounding, with ties up, and only 15 bits of each multiplier.
Tensor scaledInInt64(Tensor sums, const OutputStage &stage) {
  std::vector<int64_t> multipliers, shifts;
  for (auto [multiplier, exponent] : stage.scales) {
    if (exponent > 14)
      fail("its output's scale is too small for its inputs'");
    multipliers.push_back(std::min<int64_t>((int64_t{multiplier} + 0x8000) >> 16, INT16_MAX));
    shifts.push_back(15 - exponent);
  }
  Tensor shift = perChannel(sums, stage.axis, kInt64, shifts);
  return stored((sums * perChannel(sums, stage.axis, kInt64, multipliers) + (1 << (shift - 1))) >>
                    shift,
                stage);
}

/// Whether the bias counts in the units of the sums. One that has no scales does.
bool isInUnits(const TensorInfo &bias, const std::vector<double> &units) {
  if (!bias.type.isSigned() || bias.type.bytes < 4 ||
      llvm::any_of(bias.offsets, [](int64_t offset) { return offset != 0; }))
    return false;
  for (size_t i = 0; bias.isQuantized() && i < std::max(bias.scales.size(), units.size()); ++i) {
    double unit = units[i % units.size()];
    if (std::abs(bias.scales[i % bias.scales.size()] - unit) > 1e-3 * unit + 1e-37)
      return false;
  }
  return true;
}

int64_t boundOfSums(const Node &n, const ProductLayer &layer, const Dim &channels) {
  Dim weights = product(layer.weights.shape());
  if (n[0].element().bytes != 1 || !weights.isConstant() || !channels.isConstant() ||
      channels == 0 || (n.hasInput(2) && !n.isConstant(2)))
    return OutputStage().bound;
  int64_t largestBias = 0;
  if (n.hasInput(2))
    for (int64_t bias : n.constant(2).values<int64_t>())
      largestBias = std::max(largestBias, std::abs(bias));
  return weights.constant() / channels.constant() * UINT8_MAX * UINT8_MAX + largestBias;
}

} // namespace

std::optional<ProductLayer> ProductLayer::of(const Node &n) {
  std::optional<int64_t> channels = weightsChannelAxis(n);
  if (!channels)
    return std::nullopt;
  TensorInfo info = inputInfo(n, 1);
  if (!info.isQuantized() || !llvm::all_equal(info.offsets) ||
      (info.isPerAxis() &&
       (info.axis != n[1].axis(*channels) || n[1].size(info.axis) != std::ssize(info.scales))))
    return std::nullopt;
  if (n.op.name == "FullyConnected" || n.op.name == "BatchMatMul") {
    auto [a, b] = factorsOf(n);
    return ProductLayer{a, b, info, integerMatmul, -1};
  }
  if (n.op.name == "TransposeConvolution2d") {
    TransposedConvolution parts = transposedConvolutionOf(n);
    auto multiply = [=](Tensor x, Optional xZero, Tensor weights, Optional weightsZero) {
      return convTransposed(centered(x, xZero), centered(weights, weightsZero), 1, parts.window,
                            parts.sizes);
    };
    return ProductLayer{parts.input, parts.weights, info, multiply, 1};
  }
  Convolution parts = convolutionOf(n);
  auto multiply = [=](Tensor x, Optional xZero, Tensor weights, Optional weightsZero) {
    return integerConv(x, xZero, weights, weightsZero, parts.groups, parts.window);
  };
  return ProductLayer{parts.input, parts.weights, info, multiply, 1};
}

Optional integerProduct(const Node &n, const OutputStage &output) {
  std::optional<ProductLayer> layer = ProductLayer::of(n);
  if (!layer)
    return std::nullopt;
  TensorInfo input = inputInfo(n, 0);
  auto splitsIntoBytes = [](const TensorInfo &info) {
    return info.type.bytes == 1 || (info.type == kInt16 && info.offsets[0] == 0);
  };
  std::vector<double> scales = layer->weightsInfo.scales;
  for (double &scale : scales)
    scale *= input.scales[0];
  Optional bias = n.has("BiasEnabled") ? biasOf(n) : std::nullopt;
  if (!splitsIntoBytes(input) || !splitsIntoBytes(layer->weightsInfo) ||
      (bias && !isInUnits(inputInfo(n, 2), scales)))
    return std::nullopt;

  Tensor sums = byBytes(layer->input, [&](Tensor x) {
    return byBytes(layer->weights, [&](Tensor weights) {
      return layer->multiply(x, offsetOf(n.graph(), input), weights,
                             offsetOf(n.graph(), layer->weightsInfo));
    });
  });
  OutputStage stage = output;
  stage.axis = layer->axis;
  Dim channels = sums.size(stage.axis);
  // The sums are of the bias's type.
  if (bias)
    sums = cast(sums, bias->element()) +
           alongAxis(reshape(*bias, {channels}), stage.axis, sums.rank());

  double outputScale = outputInfo(n).scales[0];
  for (double &scale : scales)
    scale /= outputScale;
  if (n.op.name == "FullyConnected")
    return scaledInFloat64(sums, scales, stage);
  for (double scale : scales)
    stage.scales.push_back(FixedPoint::of(scale));
  if (sums.element() == kInt32)
    stage.bound = boundOfSums(n, *layer, channels);
  Tensor y = sums.element() == kInt32 ? applyOutputStage(sums, stage) : scaledInInt64(sums, stage);
  return stage.axis == 1 ? inDataLayout(n, y) : y;
}

} // namespace opweave::ops
