#pragma once

#include "opweave/Support/ElementType.h"

namespace opweave {

/// What the bits of an encoded element type mean. From the top: the sign, exponent and fraction.
struct Encoding {
  bool isSigned;
  /// An integer, in two's complement, has no exponent.
  int exponentBits, fractionBits, bias = 0;
  /// The codes of a float's largest finite value and of its NaN, which is 0 if it has none.
  int largest = 0, nan = 0;

  int bits() const { return isSigned + exponentBits + fractionBits; }
  int signBit() const { return 1 << (exponentBits + fractionBits); }
  bool isInteger() const { return exponentBits == 0; }
  bool isPowerOfTwo() const { return fractionBits == 0; }
  bool hasInfinity() const { return nan > largest + 1; }
  bool hasNegativeZero() const { return nan != signBit(); }
  /// The code of what is too large: Inf, or else NaN, or else the largest value.
  int overflow() const { return largest + (nan != 0); }

  /// Ignores the bits above its own.
  double decode(int code) const;
  /// A float rounds to the nearest, ties to even, but a power of two takes the magnitude and rounds
  /// it down. An integer takes the nearest value toward zero that it has.
  int encode(double value) const;
};

const Encoding &encodingOf(ElementType type);

/// Whether it holds floating-point numbers, encoded or not.
inline bool isReal(ElementType type) {
  return type.isFloat() || (type.isEncoded() && !encodingOf(type).isInteger());
}

/// The bits that an element needs.
inline int64_t bitsOf(ElementType type) {
  return type.isEncoded() ? encodingOf(type).bits() : 8 * type.bytes;
}

/// The type in which arithmetic on `type` is done. It has all the values of `type`.
inline ElementType arithmeticType(ElementType type) {
  if (type != kFloat16 && !type.isEncoded())
    return type;
  return isReal(type) ? kFloat32 : encodingOf(type).isSigned ? kInt8 : kUInt8;
}

} // namespace opweave
