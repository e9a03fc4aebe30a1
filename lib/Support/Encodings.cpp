#include "opweave/Support/Encodings.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace opweave {
namespace {

/// In the order of their codes.
constexpr std::array<Encoding, OPWEAVE_FLOAT6E3M2 - OPWEAVE_BFLOAT16 + 1> kEncodings{{
    /*bfloat16*/ {true, 8, 7, 127, 0x7f7f, 0x7fc0},
    /*float8e4m3fn*/ {true, 4, 3, 7, 0x7e, 0x7f},
    /*float8e4m3fnuz*/ {true, 4, 3, 8, 0x7f, 0x80},
    /*float8e5m2*/ {true, 5, 2, 15, 0x7b, 0x7e},
    /*float8e5m2fnuz*/ {true, 5, 2, 16, 0x7f, 0x80},
    /*uint4*/ {false, 0, 4},
    /*int4*/ {true, 0, 3},
    /*float4e2m1*/ {true, 2, 1, 1, 0x7},
    /*float8e8m0*/ {false, 8, 0, 127, 0xfe, 0xff},
    /*uint2*/ {false, 0, 2},
    /*int2*/ {true, 0, 1},
    /*float6e2m3*/ {true, 2, 3, 1, 0x1f},
    /*float6e3m2*/ {true, 3, 2, 3, 0x1f},
}};

} // namespace

const Encoding &encodingOf(ElementType type) { return kEncodings.at(type.code - OPWEAVE_BFLOAT16); }

double Encoding::decode(int code) const {
  int magnitude = code & (signBit() - 1);
  bool isNegative = isSigned && (code & signBit()) != 0;
  if (isInteger())
    return isNegative ? magnitude - signBit() : magnitude;
  if (magnitude > largest + hasInfinity() || (isNegative && magnitude == 0 && !hasNegativeZero()))
    return std::numeric_limits<double>::quiet_NaN();
  if (isPowerOfTwo())
    return std::ldexp(1, magnitude - bias);
  int exponent = std::max(magnitude >> fractionBits, 1);
  double value = magnitude > largest ? std::numeric_limits<double>::infinity()
                                     : std::ldexp(magnitude - ((exponent - 1) << fractionBits),
                                                  exponent - bias - fractionBits);
  return isNegative ? -value : value;
}

int Encoding::encode(double value) const {
  if (std::isnan(value))
    return nan;
  if (isInteger())
    return static_cast<int>(std::clamp<double>(value, isSigned ? -signBit() : 0, signBit() - 1)) &
           ((1 << bits()) - 1);
  double magnitude = std::min(std::abs(value), std::ldexp(1, (1 << exponentBits) - bias));
  if (isPowerOfTwo())
    return std::min(std::max(std::ilogb(magnitude), -bias) + bias, overflow());
  int exponent = std::max(std::ilogb(magnitude), 1 - bias);
  int steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, fractionBits - exponent)));
  int code = std::min(((exponent + bias - 1) << fractionBits) + steps, overflow());
  return std::signbit(value) && (code != 0 || hasNegativeZero()) ? code | signBit() : code;
}

} // namespace opweave
