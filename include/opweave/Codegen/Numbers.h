#pragma once

#include "opweave/Codegen/KernelBuilder.h"
#include "opweave/Dialect/WeaveTypes.h"

namespace opweave::codegen {

/// A scalar of a kernel, with operators, so that formulas read as such.
struct Number {
  /// The other operand of an operator. A literal takes the type of the first.
  struct Operand {
    Operand(const Number &number) : value(number.value) {}
    Operand(double literal) : literal(literal) {}
    mlir::Value value;
    double literal = 0;
  };

  Number like(Operand other) const;
  Number apply(weave::Function function) const;
  Number apply(weave::Function function, Operand other) const;
  Number to(ElementType other) const;
  Number bitsAs(ElementType other) const;
  /// Of a bool.
  Number select(const Number &then, Operand otherwise) const;

  Number operator+(Operand other) const { return apply(weave::Function::Add, other); }
  Number operator-(Operand other) const { return apply(weave::Function::Sub, other); }
  Number operator*(Operand other) const { return apply(weave::Function::Mul, other); }
  Number operator/(Operand other) const { return apply(weave::Function::Div, other); }
  Number operator%(Operand other) const { return apply(weave::Function::Rem, other); }
  Number operator&(Operand other) const { return apply(weave::Function::And, other); }
  Number operator|(Operand other) const { return apply(weave::Function::Or, other); }
  Number operator^(Operand other) const { return apply(weave::Function::Xor, other); }
  Number operator<<(Operand other) const { return apply(weave::Function::ShiftLeft, other); }
  Number operator>>(Operand other) const { return apply(weave::Function::ShiftRight, other); }
  Number operator<(Operand other) const { return apply(weave::Function::Less, other); }
  Number operator<=(Operand other) const { return apply(weave::Function::LessEqual, other); }
  Number operator>(Operand other) const { return like(other) < *this; }
  Number equals(Operand other) const { return apply(weave::Function::Equal, other); }
  Number operator-() const { return apply(weave::Function::Neg); }
  Number operator!() const { return *this ^ 1; }
  Number abs() const { return apply(weave::Function::Abs); }
  Number clamp(double low, double high) const;

  // The rest are of float32 and float64.

  /// The bits of the mantissa that are stored, and the bias of the exponent.
  int fractionBits() const { return element == kFloat32 ? 23 : 52; }
  int bias() const { return element == kFloat32 ? 127 : 1023; }
  /// As a signed integer.
  Number bits() const;
  Number isFinite() const;
  Number withSignOf(const Number &other) const;
  /// A mantissa of a magnitude in [1, 2), and an int32 exponent. Zero, Inf and NaN stay, with 0.
  std::pair<Number, Number> decompose() const;
  /// Times 2 to the power of an int32, whose magnitude is at most `maxScale`.
  Number scaled(const Number &exponent) const;
  int maxScale() const { return 2 * bias() - 2; }

  KernelBuilder *b;
  mlir::Value value;
  ElementType element;
};

/// A sum of two floats, the second of which is what rounding took from the first. That doubles the
/// precision without a wider type. Its operators need finite values.
struct Pair {
  static Pair of(const Number &x) { return {x, x.like(0.0)}; }
  static Pair sum(const Number &x, const Number &y);
  static Pair product(const Number &x, const Number &y);

  Pair operator+(const Pair &other) const;
  Pair operator*(const Pair &other) const;

  Number high, low;
};

} // namespace opweave::codegen
