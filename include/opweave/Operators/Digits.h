#pragma once

#include "opweave/Operators/Library.h"

/// Between numbers and runs of `count` digits along `axis`, the least significant first. The
/// results are int64, so `radix` to the power of `count` must fit that.
namespace opweave::ops {

/// Zeros fill the last run.
Tensor joinDigits(Tensor digits, int64_t axis, int64_t radix, int64_t count);
Tensor splitDigits(Tensor numbers, int64_t axis, int64_t radix, int64_t count);

} // namespace opweave::ops
