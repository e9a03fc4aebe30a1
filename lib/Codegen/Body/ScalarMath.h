#pragma once

#include "opweave/Codegen/Numbers.h"

/// What a target with no math library cannot call, for a float32 or float64 scalar. None needs a
/// wider float, or a multiply-add that is fused. All but the error function are within a few units
/// in the last place.
namespace opweave::codegen::scalar {

/// These two have C's special cases. The remainder is exact, as is a power that the type can hold.
Number remainder(const Number &x, const Number &y);
Number power(const Number &x, const Number &y);
Number exp(const Number &x);
/// Of a positive and finite number.
Pair log(const Number &x);
/// Of any magnitude.
Number sine(const Number &x, bool isCosine);
/// For float64 alone.
Number tanh(const Number &x);
Number erf(const Number &x);

} // namespace opweave::codegen::scalar
