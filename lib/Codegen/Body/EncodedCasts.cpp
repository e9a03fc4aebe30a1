#include "EncodedCasts.h"

#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Support/Encodings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

namespace opweave::codegen {
namespace {

using enum weave::Function;

constexpr int kFractionBits = 23, kBias = 127;
constexpr int kInfinity = 0x7f800000, kNan = 0x7fc00000;

ElementType codeType(ElementType type) { return type.bytes == 2 ? kUInt16 : kUInt8; }

Number decodeFloat(const Number &code, const Encoding &encoding) {
  int shift = kFractionBits - encoding.fractionBits;
  if (encoding.isPowerOfTwo())
    return code.equals(encoding.nan)
        .select(code.like(kNan), (code << shift).apply(Max, 1 << (shift - 1)))
        .bitsAs(kFloat32);
  if (encoding.bias == kBias)
    return (code << shift).bitsAs(kFloat32);
  Number magnitude = code & (encoding.signBit() - 1);
  Number subnormal =
      magnitude.to(kFloat32) * std::ldexp(1, 1 - encoding.bias - encoding.fractionBits);
  Number bits = (magnitude < (1 << encoding.fractionBits))
                    .select(subnormal.bits(),
                            (magnitude << shift) + ((kBias - encoding.bias) << kFractionBits));
  if (encoding.hasInfinity())
    bits = (magnitude <= encoding.largest).select(bits, kInfinity);
  if (!encoding.hasNegativeZero())
    bits = code.equals(encoding.nan).select(bits.like(kNan), bits);
  else if (encoding.nan != 0)
    bits = (magnitude <= encoding.largest + encoding.hasInfinity()).select(bits, kNan);
  return (bits | ((code & encoding.signBit()) << (32 - encoding.bits()))).bitsAs(kFloat32);
}

Number decode(const Number &x) {
  const Encoding &encoding = encodingOf(x.element);
  Number code = Number{x.b, x.value, codeType(x.element)}.to(kInt32);
  if (!encoding.isInteger())
    return decodeFloat(code, encoding);
  code = code & ((1 << encoding.bits()) - 1);
  return encoding.isSigned ? (code ^ encoding.signBit()) - encoding.signBit() : code;
}

/// The code of a magnitude that is a number, if it is not too large.
Number roundMagnitude(const Number &magnitude, const Encoding &encoding) {
  int shift = magnitude.fractionBits() - encoding.fractionBits;
  int rebias = (magnitude.bias() - encoding.bias) << encoding.fractionBits;
  Number bits = magnitude.bits();
  if (encoding.isPowerOfTwo())
    return ((bits >> shift) - rebias).apply(Max, 0.0);
  // Just under half a step rounds to the nearest, and an odd last place tips a tie over.
  Number normal =
      ((bits + (std::ldexp(1, shift - 1) - 1) + ((bits >> shift) & 1)) >> shift) - rebias;
  if (rebias == 0)
    return normal;
  // Adding a power of two whose last place is the subnormals' step makes the hardware round.
  Number rounder = magnitude.like(std::ldexp(1, shift + 1 - encoding.bias));
  return (magnitude < std::ldexp(1, 1 - encoding.bias))
      .select((magnitude + rounder).bits() - rounder.bits(), normal);
}

Number encodeFloat(const Number &x, const Encoding &encoding) {
  Number code = roundMagnitude(x.abs(), encoding).apply(Min, encoding.overflow());
  if (encoding.isSigned) {
    Number isNegative = x.bits() < 0.0;
    if (!encoding.hasNegativeZero())
      isNegative = isNegative & (code > 0.0);
    code = isNegative.select(code | encoding.signBit(), code);
  }
  return x.equals(x).select(code, encoding.nan);
}

Number encode(const Number &x, ElementType to) {
  if (to == kBFloat16 && x.element == kFloat32 && x.b->roundsToBFloat16) {
    mlir::Type rounded = x.b->getBF16Type();
    if (auto vector = llvm::dyn_cast<mlir::VectorType>(x.value.getType()))
      rounded = vector.clone(rounded);
    return {x.b, emitBitcast(*x.b, mlir::arith::TruncFOp::create(*x.b, rounded, x.value), to), to};
  }
  const Encoding &encoding = encodingOf(to);
  // The wider float is for values that float32 would round once already.
  ElementType exact = x.element == kFloat32 || x.element.bytes <= 2 ? kFloat32 : kFloat64;
  Number code = encoding.isInteger() ? x.to(kInt32) & ((1 << encoding.bits()) - 1)
                                     : encodeFloat(x.to(exact), encoding);
  return {x.b, code.to(codeType(to)).value, to};
}

} // namespace

Number castEncoded(const Number &x, ElementType to) {
  return x.element.isEncoded() ? decode(x).to(to) : encode(x, to);
}

} // namespace opweave::codegen
