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

enum class PowerRounding : uint8_t { Up, Down, Nearest };

/// The magnitude as a float8e8m0. Ties round up.
Tensor toPowerOfTwo(Tensor x, PowerRounding rounding, bool saturates);

} // namespace opweave::ops
