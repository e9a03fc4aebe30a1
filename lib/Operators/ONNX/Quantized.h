#pragma once

#include "Tables.h"

/// What the quantized operators of ONNX and of com.microsoft share.
namespace opweave::ops {

AdapterTable onnxContribQuantized();
AdapterTable onnxContribWeightOnly();

/// A scale or a zero point, for the whole of `x` or for each position along `axis`.
Optional perAxis(const Node &n, size_t position, Tensor x, int64_t axis);
/// A value for each element of a tensor of `shape`, from one for each `block` along `axis`.
Tensor perBlock(Tensor values, const Shape &shape, int64_t axis, int64_t block);

/// The product of the first input and the one at `bAt`, less their zero points, and unscaled.
Tensor multiplyQuantized(const Node &n, size_t aZero, size_t bAt, size_t bZero);
/// Such a product times the scales of its rows and of its columns.
Tensor scaleSums(const Node &n, Tensor sums, size_t aScale, size_t bScale);
/// `sums * factor`, quantized by the scale at `resultScale` and the zero point after it.
Tensor requantize(const Node &n, Tensor sums, Tensor factor, size_t resultScale, int64_t axis);

/// ONNX Runtime's EmbedLayerNormalization, of a node that has its inputs.
Results embedLayerNorm(const Node &n);

} // namespace opweave::ops
