#pragma once

#include "opweave/Operators/Library.h"

/// Running totals by functions that `weave.scan` does not have. They take log n passes.
namespace opweave::ops {

/// `combine` must be associative. With `segments`, a sorted tensor that broadcasts to `x`, the
/// total starts again wherever that changes.
Tensor scanByDoubling(Tensor x, int64_t axis, const std::function<Tensor(Tensor, Tensor)> &combine,
                      Optional segments = std::nullopt);
Tensor logCumSumExp(Tensor x, int64_t axis);

} // namespace opweave::ops
