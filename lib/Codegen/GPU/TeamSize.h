#pragma once

#include "Target.h"

namespace opweave::gpu {

/// The size of a team that has a thread for each of `count`, as far as a workgroup allows.
int64_t teamSizeFor(int64_t count);
/// The size of the teams that each read one of `rows` of `length` elements. `isWithinRows` says
/// whether neighbouring elements are of one row.
int64_t teamSizeFor(const Target &target, int64_t rows, int64_t length, bool isWithinRows);

} // namespace opweave::gpu
