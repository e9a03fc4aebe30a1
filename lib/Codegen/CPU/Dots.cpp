// Dot products of the narrow elements in 4-byte words.
#include "Dots.h"

#include "KeepAlive.h"
#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::cpu {
namespace {

using mlir::Value;

/// Empty if the target has none.
std::string intrinsicFor(const Target &target, ElementType input) {
  std::string bits = std::to_string(8 * target.vectorBytes);
  bool hasVnni = target.has("avx512vnni") || target.has("avxvnni");
  if (hasVnni && (input == kUInt8 || input == kInt16))
    return (input == kUInt8 ? "llvm.x86.avx512.vpdpbusd." : "llvm.x86.avx512.vpdpwssd.") + bits;
  if (input == kBFloat16 && target.has("avx512bf16"))
    return "llvm.x86.avx512bf16.dpbf16ps." + bits;
  if (input == kInt8 && target.has("dotprod"))
    return "llvm.aarch64.neon.sdot";
  return input == kBFloat16 && target.has("bf16") ? "llvm.aarch64.neon.bfdot" : "";
}

} // namespace

bool hasDotInstruction(const Target &target, ElementType input) {
  return !intrinsicFor(target, input).empty();
}

Value asWord(CpuBuilder &b, Value elements) {
  return mlir::LLVM::BitcastOp::create(b, b.getI32Type(), elements);
}

Value emitDot(CpuBuilder &b, const Target &target, ElementType input, Value x, Value weights,
              Value sums) {
  int64_t lanes = CpuBuilder::laneCount(sums), count = lanes * 4 / input.bytes;
  mlir::Type element = input == kBFloat16 ? b.getBF16Type() : b.registerType(input);
  auto elementsOf = [&](Value words) -> Value {
    return mlir::vector::BitCastOp::create(b, mlir::VectorType::get({count}, element), words);
  };
  x = elementsOf(b.splat(x, lanes));
  weights = elementsOf(weights);
  if (std::string name = intrinsicFor(target, input); !name.empty())
    return mlir::LLVM::CallIntrinsicOp::create(b, sums.getType(), b.getStringAttr(name),
                                               mlir::ValueRange{sums, x, weights})
        .getResult(0);
  // For int16, LLVM knows this form as x86's pmaddwd.
  ElementType signedInput = input.bytes == 1 ? kInt8 : input;
  Value products = codegen::emitFunction(
      b, weave::Function::Mul, kInt32,
      {codegen::emitCast(b, x, input, kInt32), codegen::emitCast(b, weights, signedInput, kInt32)});
  Value total;
  for (int64_t first = 0; first < count / lanes; ++first) {
    std::vector<int64_t> picked = identityOrder(lanes);
    for (int64_t &lane : picked)
      lane = count / lanes * lane + first;
    Value part = mlir::vector::ShuffleOp::create(b, products, products, picked);
    total = total ? codegen::emitFunction(b, weave::Function::Add, kInt32, {total, part}) : part;
  }
  sums = codegen::emitFunction(b, weave::Function::Add, kInt32, {total, sums});
  // LLVM would otherwise add up the products of several steps first, and spill.
  keepAlive(b, sums);
  return sums;
}

} // namespace opweave::cpu
