#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// [rows, picks, columns]: each row of `x` times the matrices that its row of `groups` picks. An
/// index out of range fails the run.
Tensor groupedMatmul(Tensor x, Tensor matrices, Tensor groups);

} // namespace opweave::ops
