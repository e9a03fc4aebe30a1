#include "opweave/Codegen/Numbers.h"

#include "opweave/Codegen/Arithmetic.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

namespace opweave::codegen {

using enum weave::Function;

Number Number::like(Operand other) const {
  if (other.value)
    return {b, other.value, element};
  mlir::Type scalar = b->registerType(element);
  return {b,
          element.isFloat() ? b->constant(scalar, other.literal)
                            : b->integer(scalar, static_cast<int64_t>(other.literal)),
          element};
}

Number Number::apply(weave::Function function) const {
  return {b, emitFunction(*b, function, element, {value}), element};
}

Number Number::apply(weave::Function function, Operand other) const {
  mlir::Value result = emitFunction(*b, function, element, {value, like(other).value});
  return {b, result, mlir::getElementTypeOrSelf(result).isInteger(1) ? kBool : element};
}

Number Number::to(ElementType other) const {
  return {b, emitCast(*b, value, element, other), other};
}

Number Number::bitsAs(ElementType other) const { return {b, emitBitcast(*b, value, other), other}; }

Number Number::select(const Number &then, Operand otherwise) const {
  return {b,
          emitFunction(*b, Select, then.element, {value, then.value, then.like(otherwise).value}),
          then.element};
}

Number Number::clamp(double low, double high) const { return apply(Max, low).apply(Min, high); }

Number Number::bits() const { return bitsAs(element == kFloat32 ? kInt32 : kInt64); }

Number Number::isFinite() const { return abs() < std::numeric_limits<double>::infinity(); }

Number Number::withSignOf(const Number &other) const {
  return (other.bits() < 0).select(-abs(), abs());
}

std::pair<Number, Number> Number::decompose() const {
  Number isSubnormal = abs() < std::ldexp(1, 1 - bias());
  Number normal = isSubnormal.select(*this * std::ldexp(1, fractionBits()), *this).bits();
  Number exponent = ((normal >> fractionBits()) & (2 * bias() + 1)) - bias();
  Number mantissa = (normal - (exponent << fractionBits())).bitsAs(element);
  Number hasParts = isFinite() & !equals(0);
  exponent = exponent.to(kInt32);
  return {hasParts.select(mantissa, *this),
          hasParts.select(isSubnormal.select(exponent - fractionBits(), exponent), 0)};
}

// In two halves, as the whole power may overflow or be subnormal.
Number Number::scaled(const Number &exponent) const {
  Number half = exponent >> 1;
  auto power = [&](const Number &n) {
    return ((n + bias()).to(bits().element) << fractionBits()).bitsAs(element);
  };
  return *this * power(half) * power(exponent - half);
}

Pair Pair::sum(const Number &x, const Number &y) {
  Number total = x + y, share = total - x;
  return {total, (x - (total - share)) + (y - share)};
}

// From the products of halves, since Vulkan does not promise that a multiply-add is fused.
Pair Pair::product(const Number &x, const Number &y) {
  auto halves = [](const Number &whole) {
    Number high = (whole.bits() & -(1 << (whole.fractionBits() / 2 + 1))).bitsAs(whole.element);
    return Pair{high, whole - high};
  };
  Pair left = halves(x), right = halves(y);
  Number total = x * y;
  return {total, (left.high * right.high - total) + left.high * right.low + left.low * right.high +
                     left.low * right.low};
}

Pair Pair::operator+(const Pair &other) const {
  Pair main = sum(high, other.high);
  return sum(main.high, main.low + (low + other.low));
}

Pair Pair::operator*(const Pair &other) const {
  Pair main = product(high, other.high);
  return sum(main.high, main.low + (high * other.low + low * other.high));
}

} // namespace opweave::codegen
