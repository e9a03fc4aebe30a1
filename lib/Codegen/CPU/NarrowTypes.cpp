// The narrow types that a CPU multiplies and looks up.
#include "Dots.h"
#include "opweave/Codegen/CpuChoices.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Support/Error.h"

namespace opweave::cpu {
namespace {

/// A product in bfloat16 takes about this share of its time in float32.
constexpr double kBFloat16Share = 0.55;
/// With no more, a product spends its time waiting for its weights.
constexpr int64_t kFewRows = 6;

} // namespace

ElementType precisionNamed(const std::string &name) {
  if (name != "f32" && name != "bf16" && name != "f16")
    fail("'{}' is not a precision for a CPU; use f32, bf16 or f16", name);
  return name == "f32" ? kFloat32 : name == "f16" ? kFloat16 : kBFloat16;
}

// The table must fit the vectors that LLVM is told to use.
bool hasLookUps(const Target &target) {
  return target.has("avx512vl") && target.lanesOf(kFloat32) == codegen::kTableSize;
}

// AVX2 can multiply bytes too, but its sums of two products saturate at 16 bits.
ElementType integerInputOf(const Target &target) {
  for (ElementType type : {kUInt8, kInt8})
    if (hasDotInstruction(target, type))
      return type;
  return kInt16;
}

std::optional<FactorTypes> halfTypesOf(mlir::Operation *contraction, const Target &target) {
  if (target.precision == kFloat32) {
    bool pays = contraction->hasAttr(weave::kAllowsHalf) &&
                (target.has("f16c") || !target.triple.starts_with("x86")) && !target.device &&
                estimate(codegen::Product(contraction).rows) <= kFewRows;
    return pays ? std::optional(FactorTypes{kFloat32, kFloat16}) : std::nullopt;
  }
  bool hasDot = hasDotInstruction(target, target.precision);
  auto conv = llvm::dyn_cast<weave::ConvOp>(contraction);
  std::optional<WinogradPlan> plan = conv ? planWinograd(conv, target) : std::nullopt;
  if (plan && (!hasDot || plan->share < kBFloat16Share))
    return std::nullopt;
  return FactorTypes{hasDot ? target.precision : kFloat32, target.precision};
}

Decoding decodingOf(const Target &target) {
  if (target.device)
    return Decoding::Nothing;
  return integerInputOf(target).bytes == 1 ? Decoding::WeightsAndInput : Decoding::Weights;
}

} // namespace opweave::cpu
