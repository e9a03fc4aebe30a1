// Vulkan counts the bits of 32-bit integers alone, and leaves the remainder of a negative integer
// undefined. Its conversions of float16 may round either way, flush subnormals, and lose NaN and
// Inf.
#include "VulkanGaps.h"

#include "opweave/Codegen/Numbers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

#include <cmath>

namespace opweave::gpu {
namespace {

using codegen::Number;
using enum weave::Function;

constexpr int kHalfFractionBits = 10, kHalfBias = 15;
constexpr int kHalfSign = 0x8000, kHalfInfinity = 0x7c00, kHalfNan = 0x7e00;

ElementType unsignedOf(unsigned bits) {
  return findElementType(ElementType::Kind::Unsigned, static_cast<int>(bits / 8)).value();
}

Number countBits(const Number &x) {
  auto ofWord = [](const Number &word) {
    return Number{word.b, mlir::spirv::BitCountOp::create(*word.b, word.to(kUInt32).value),
                  kUInt32};
  };
  return (x.element == kUInt64 ? ofWord(x) + ofWord(x >> 32) : ofWord(x)).to(x.element);
}

// Adding a power of two whose last place is that of the result makes the hardware round. The sum's
// low bits are then the result's mantissa, and its leading 1 carries into the exponent.
Number toHalf(const Number &x) {
  Number magnitude = x.abs().apply(Min, 0x1p16);
  Number exponent = (magnitude.bits() >> x.fractionBits()).apply(Max, x.bias() + 1 - kHalfBias);
  Number rounder = (exponent + (x.fractionBits() - kHalfFractionBits)) << x.fractionBits();
  Number mantissa = (magnitude + rounder.bitsAs(x.element)).bits() - rounder;
  Number bits = ((exponent - (x.bias() + 1 - kHalfBias)) << kHalfFractionBits) + mantissa;
  bits = x.equals(x).select(bits, kHalfNan);
  return (x.bits() < 0).select(bits | kHalfSign, bits).to(unsignedOf(16)).bitsAs(kFloat16);
}

Number fromHalf(const Number &half) {
  Number all = half.bitsAs(unsignedOf(16)).to(kInt32), bits = all & (kHalfSign - 1);
  Number subnormal = bits.to(kFloat32) * std::ldexp(1, 1 - kHalfBias - kHalfFractionBits);
  int fractionBits = subnormal.fractionBits(), bias = subnormal.bias();
  Number offset =
      (bits < kHalfInfinity).select(bits.like(bias - kHalfBias), 2 * (bias - kHalfBias));
  Number normal = (bits << (fractionBits - kHalfFractionBits)) + (offset << fractionBits);
  Number magnitude = (bits < (1 << kHalfFractionBits)).select(subnormal.bits(), normal);
  return (magnitude | ((all & kHalfSign) << 16)).bitsAs(kFloat32);
}

/// Mesa 22.3 takes an int32 that is widened in one step for never less than 0. An offset, which is
/// only multiplied, can keep that faster form.
bool isFragileWidening(mlir::Operation *op) {
  return llvm::isa<mlir::arith::ExtSIOp>(op) && op->getOperand(0).getType().isInteger(32) &&
         !llvm::all_of(op->getUsers(), llvm::IsaPred<mlir::arith::MulIOp>);
}

Number widen(const Number &x) { return (x ^ 0x1p31).to(kInt64) - 0x1p31; }

/// Null if `op` can stay.
mlir::Value replacementOf(codegen::KernelBuilder &b, mlir::Operation *op) {
  using namespace mlir::arith;
  b.setInsertionPoint(op);
  if (isFragileWidening(op))
    return widen({&b, op->getOperand(0), kUInt32}).value;
  if (!llvm::isa<mlir::math::CtPopOp, RemSIOp, TruncFOp, ExtFOp>(op))
    return nullptr;
  mlir::Value x = op->getOperand(0), y = op->getOperands().back();
  mlir::Type from = x.getType(), to = op->getResult(0).getType();
  auto floatOf = [](mlir::Type type) { return type.isF32() ? kFloat32 : kFloat64; };
  if (llvm::isa<RemSIOp>(op))
    return SubIOp::create(b, x, MulIOp::create(b, DivSIOp::create(b, x, y), y));
  if (from.isInteger())
    return countBits({&b, x, unsignedOf(from.getIntOrFloatBitWidth())}).value;
  if (to.isF16())
    return toHalf({&b, x, floatOf(from)}).value;
  return from.isF16() ? fromHalf({&b, x, kFloat16}).to(floatOf(to)).value : nullptr;
}

} // namespace

void fillVulkanGaps(codegen::KernelBuilder &b, mlir::Operation *root) {
  mlir::OpBuilder::InsertionGuard guard(b);
  root->walk([&](mlir::Operation *op) {
    if (mlir::Value replacement = replacementOf(b, op)) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    }
  });
}

} // namespace opweave::gpu
