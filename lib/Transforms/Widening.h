#pragma once

#include "opweave/Operators/Tensor.h"

namespace opweave {

/// A contraction like `original` that widens these operands. It pads their depth to whole words.
ops::Tensor widening(mlir::Operation *original, ops::Tensor input, ops::Tensor weights);

} // namespace opweave
