#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// Of each matrix in the last two axes. The elimination is unrolled, so their size must be fixed.
Tensor determinant(Tensor x);
/// The transposed matrices of cofactors.
Tensor adjugate(Tensor x);

} // namespace opweave::ops
