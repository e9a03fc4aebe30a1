#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// The float32 tensor of `shape` that `bytes` hold in one of GGUF's block formats, such as "q4_0".
Tensor dequantizeGguf(Tensor bytes, std::string_view format, const Shape &shape);

} // namespace opweave::ops
