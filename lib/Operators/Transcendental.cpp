#include "opweave/Operators/Library.h"

#include <numbers>

namespace opweave::ops {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

/// Past this, 1 vanishes beside x * x even in float64.
constexpr double kLarge = 1e9;

/// Also true of -0.
Tensor hasSignBit(Tensor x) { return (x < 0) | (1 / x < 0); }

Tensor withSignOf(Tensor x, Tensor magnitude) { return where(x < 0, -magnitude, magnitude); }

/// e^x / 2, which is finite for longer than e^x.
Tensor halfExp(Tensor x) { return exp(x - ln2); }

} // namespace

// The second term puts back what rounding the sum lost.
Tensor log1p(Tensor x) {
  Tensor sum = 1 + x;
  return log(sum) + where((0 < sum) & (sum < 2), (x - (sum - 1)) / sum, x.like(0));
}

// Near zero the series stands in for a difference that would cancel.
Tensor expm1(Tensor x) {
  bool isSingle = x.element() == kFloat32;
  Tensor series = x.like(1);
  for (int term = isSingle ? 4 : 9; term > 1; --term)
    series = 1 + x * (1.0 / term) * series;
  return where(abs(x) < 0.0625, x * series, exp(x) - 1);
}

Tensor tan(Tensor x) { return sin(x) / cos(x); }

Tensor asin(Tensor x) { return atan(x / sqrt((1 - x) * (1 + x))); }

Tensor acos(Tensor x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }

Tensor atan2(Tensor y, Tensor x) {
  // Only two zeros or two infinities have no ratio.
  Tensor ratio = where(equal(abs(y), abs(x)), cast(!equal(y, 0), y.element()), abs(y / x));
  Tensor angle = where(hasSignBit(x), pi - atan(ratio), atan(ratio));
  return where(hasSignBit(y), -angle, angle);
}

Tensor sinh(Tensor x) {
  Tensor half = halfExp(abs(x)), square = x * x, series = x.like(1);
  for (int term = x.element() == kFloat32 ? 7 : 15; term > 1; term -= 2)
    series = 1 + square * (1.0 / (term * (term - 1))) * series;
  return where(square < 0.25, x * series, withSignOf(x, half - 0.25 / half));
}

Tensor cosh(Tensor x) {
  Tensor half = halfExp(abs(x));
  return half + 0.25 / half;
}

Tensor asinh(Tensor x) {
  Tensor a = where(x < 0, -x, x), isLarge = kLarge < a, square = a * a;
  Tensor logarithm = log1p(where(isLarge, a, a + square / (1 + sqrt(1 + square))));
  return withSignOf(x, where(isLarge, logarithm + ln2, logarithm));
}

Tensor acosh(Tensor x) {
  Tensor t = x - 1, isLarge = kLarge < x;
  Tensor logarithm = log1p(where(isLarge, t, t + sqrt(t) * sqrt(x + 1)));
  return where(isLarge, logarithm + ln2, logarithm);
}

Tensor atanh(Tensor x) {
  Tensor a = where(x < 0, -x, x);
  return withSignOf(x, 0.5 * log1p(2 * a / (1 - a)));
}

} // namespace opweave::ops
