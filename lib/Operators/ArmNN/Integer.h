#pragma once

#include "Tables.h"
#include "opweave/Operators/FixedPoint.h"

/// Quantized layers in the arithmetic of LiteRT's reference kernels. A difference of one step grows
/// from layer to layer, so only the same roundings keep a whole model within one. Each function
/// gives nothing for a layer that it does not fit, which then runs on real values.
namespace opweave::ops {

/// Whether it is quantized to 8 or 16 bits, with one scale that is not 0.
bool isPlain(const TensorInfo &info);
/// As int32, without its offset.
Tensor centeredInput(const Node &n, size_t position);
/// The output's offset, type and fused clamp, with no scales yet.
std::optional<OutputStage> outputStageOf(const Node &n);
/// Narrows `stage` to the activation whose fields start with `prefix`. False unless it is a clamp.
bool addClamp(OutputStage &stage, const Node &n, const std::string &prefix);

// IntegerElements.cpp

Optional integerElements(const Node &n, const OutputStage &output);

// IntegerProducts.cpp

/// A layer that multiplies its first two inputs.
struct ProductLayer {
  /// Nothing for another layer, or if a scale or an offset of the weights cannot follow the sums.
  static std::optional<ProductLayer> of(const Node &n);

  Tensor input, weights;
  TensorInfo weightsInfo;
  /// Exact int32 sums of 8-bit operands, each with its offset.
  std::function<Tensor(Tensor, Optional, Tensor, Optional)> multiply;
  /// Where those have their channels: 1 for a convolution, and else -1.
  int64_t axis;
};

Optional integerProduct(const Node &n, const OutputStage &output);

// IntegerDynamic.cpp

inline bool quantizesInputs(const Node &n) {
  return n.has("DynamicQuantization") && !n.is("DynamicQuantization", "None");
}
inline bool takesDynamicInputs(const TensorInfo &weights) {
  return weights.type == kInt8 && weights.isQuantized() && weights.offsets[0] == 0;
}
/// A layer on floats with 8-bit weights, which quantizes its input as DynamicQuantization says.
Optional dynamicProduct(const Node &n);
/// The same for `x * weights`, whose scales are one or one for each column.
Tensor dynamicMatmul(Tensor x, Tensor weights, Tensor scales, bool isAsymmetric);

} // namespace opweave::ops
