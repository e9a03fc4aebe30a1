#include "opweave/Operators/Conversions.h"

#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

Tensor asReal(Tensor x) {
  return cast(x, isReal(x.element()) ? arithmeticType(x.element()) : kFloat32);
}

} // namespace

std::pair<double, double> rangeOf(ElementType type) {
  if (type.isFloat() || type.isBool())
    fail("a quantized tensor cannot be of {}", type.name);
  if (isReal(type)) {
    const Encoding &encoding = encodingOf(type);
    double largest = encoding.decode(encoding.largest);
    return {encoding.isSigned ? -largest : encoding.decode(0), largest};
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {HostTensor::scalar(type, -kInfinity).values<double>()[0],
          HostTensor::scalar(type, kInfinity).values<double>()[0]};
}

Tensor saturatingCast(Tensor x, ElementType type) {
  auto [low, high] = rangeOf(type);
  x = asReal(x);
  return cast(clamp(x, x.like(low), x.like(high)), type);
}

Tensor nearestInteger(Tensor x) {
  return bitcast(x + kRounder, kInt32) - bitcast(x.like(kRounder), kInt32);
}

Tensor toPowerOfTwo(Tensor x, PowerRounding rounding, bool saturates) {
  ElementType type = findElementType(OPWEAVE_FLOAT8E8M0).value();
  x = abs(asReal(x));
  x = saturates ? minimum(x, rangeOf(type).second) : x;
  if (rounding == PowerRounding::Down)
    return cast(x, type);
  Tensor below = cast(cast(x, type), x.element());
  return cast(where(rounding == PowerRounding::Up ? below < x : below * 1.5 <= x, below * 2, below),
              type);
}

} // namespace opweave::ops
