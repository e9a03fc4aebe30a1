#pragma once

#include "opweave/Operators/Tensor.h"
#include "opweave/Support/Encodings.h"

/// Casts with rules of their own.
namespace opweave::ops {

/// The same values, in a type that has arithmetic.
inline Tensor widen(Tensor x) { return cast(x, arithmeticType(x.element())); }

/// The lowest and highest finite values of an integer type or an encoded one.
std::pair<double, double> rangeOf(ElementType type);

/// To such a type. What is out of its range becomes the nearest value that it has.
Tensor saturatingCast(Tensor x, ElementType type);

/// Adding it to a float32 below 2^22 leaves the nearest integer in the sum's low bits.
inline constexpr double kRounder = 0x1.8p23;
/// For such a float32, as an int32. It is much cheaper than a cast, which checks the range.
Tensor nearestInteger(Tensor x);

enum class PowerRounding : uint8_t { Up, Down, Nearest };

/// The magnitude as a float8e8m0. Ties round up.
Tensor toPowerOfTwo(Tensor x, PowerRounding rounding, bool saturates);

} // namespace opweave::ops
