#pragma once

#include "opweave/Operators/Tensor.h"
#include "opweave/Support/LayoutTags.h"

/// Between a tensor and the row-major array that stores it in a `StorageFormat`.
namespace opweave::ops {

/// Throws if `format` does not fit a tensor of `type`.
weave::TensorType storedType(weave::TensorType type, const StorageFormat &format);
/// Padding lanes and the gaps between strides are zero.
Tensor toStored(Tensor x, const StorageFormat &format);
/// The tensor of `type`. It reads no padding lane, gap or compensation.
Tensor fromStored(Tensor stored, weave::TensorType type, const StorageFormat &format);

} // namespace opweave::ops
