#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"

#include <numbers>

namespace opweave::ops {

Tensor isNan(Tensor x) { return !equal(x, x); }

Tensor sign(Tensor x) {
  Tensor positive = where(0 < x, x.like(1), x);
  return x.element().kind == ElementType::Kind::Unsigned ? positive
                                                         : where(x < 0, x.like(-1), positive);
}

Tensor isInfinite(Tensor x, bool positive, bool negative) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return (equal(x, kInfinity) & positive) | (equal(x, -kInfinity) & negative);
}

Tensor clamp(Tensor x, Tensor low, Tensor high) { return minimum(maximum(x, low), high); }

Tensor truncate(Tensor x) { return where(x < 0, ceil(x), floor(x)); }

Tensor roundAwayFromZero(Tensor x) {
  Tensor whole = truncate(x);
  return where(0.5 <= abs(x - whole), whole + sign(x), whole);
}

Tensor power(Tensor base, Tensor exponent) {
  if (product(exponent.shape()) == 1 && exponent.rank() <= base.rank())
    if (std::optional<HostTensor> constant = evaluateConstant(exponent.value())) {
      double value = constant->values<double>()[0];
      if (value == 2 || value == 3)
        return value == 2 ? base * base : base * base * base;
      if (value == 0.5 && base.element().isFloat())
        return sqrt(base);
    }
  ElementType type = base.element().isFloat() ? base.element() : kFloat64;
  return cast(elementwise(weave::Function::Pow, {cast(base, type), cast(exponent, type)}),
              base.element());
}

Tensor floorMod(Tensor dividend, Tensor divisor) {
  Tensor remainder = dividend % divisor;
  Tensor hasWrongSign = ((remainder < 0) & (0 < divisor)) | ((0 < remainder) & (divisor < 0));
  return where(hasWrongSign, remainder + divisor, remainder);
}

Tensor relu(Tensor x) { return maximum(x, 0); }

Tensor leakyRelu(Tensor x, Tensor slope) { return where(0 < x, x, x * slope); }

Tensor sigmoid(Tensor x) { return 1 / (1 + exp(-x)); }

Tensor hardSigmoid(Tensor x, Tensor slope, Tensor offset) {
  return clamp(x * slope + offset, x.like(0), x.like(1));
}

Tensor elu(Tensor x, Tensor alpha) { return where(0 < x, x, alpha * expm1(x)); }

// Written with selects, so that its gradient at 0 is that of either side.
Tensor softplus(Tensor x) {
  Tensor isPositive = 0 < x, rest = log1p(exp(where(isPositive, -x, x)));
  return where(isPositive, x + rest, rest);
}

Tensor softsign(Tensor x) { return x / (1 + abs(x)); }

Tensor gelu(Tensor x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

Tensor geluTanh(Tensor x) {
  constexpr double kSqrtTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(kSqrtTwoOverPi * (x + 0.044715 * x * x * x)));
}

} // namespace opweave::ops
