#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// As NumPy's. The operands are contracted from left to right, with one matmul for each.
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);

} // namespace opweave::ops
