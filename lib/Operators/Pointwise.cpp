#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"

#include <numbers>

namespace opweave::ops {
namespace {

/// log(1 + x), with the rounding of that sum divided out.
Tensor log1p(Tensor x) {
  Tensor sum = 1 + x;
  return where(equal(sum, 1), x, log(sum) * x / (sum - 1));
}

} // namespace

Tensor isNan(Tensor x) { return !equal(x, x); }

Tensor sign(Tensor x) {
  Tensor positive = where(0 < x, x.like(1), x);
  return x.element().kind == ElementType::Kind::Unsigned ? positive
                                                         : where(x < 0, x.like(-1), positive);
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

Tensor leakyRelu(Tensor x, Tensor slope) { return where(x < 0, x * slope, x); }

Tensor sigmoid(Tensor x) { return 1 / (1 + exp(-x)); }

Tensor hardSigmoid(Tensor x, double slope, double offset) {
  return minimum(maximum(x * slope + offset, 0), 1);
}

Tensor elu(Tensor x, double alpha) { return where(x < 0, alpha * (exp(x) - 1), x); }

Tensor softplus(Tensor x) { return relu(x) + log1p(exp(-abs(x))); }

Tensor gelu(Tensor x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

Tensor geluTanh(Tensor x) {
  constexpr double kSqrtTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(kSqrtTwoOverPi * (x + 0.044715 * x * x * x)));
}

} // namespace opweave::ops
