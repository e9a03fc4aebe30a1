#pragma once

#include "opweave/Codegen/CPU.h"
#include "opweave/Transforms/NarrowProducts.h"
#include "opweave/Transforms/PackCodes.h"
#include "opweave/Transforms/Winograd.h"

/// What a CPU chooses for the passes that prepare its special kernels.
namespace opweave::cpu {

/// "f32", "bf16" or "f16".
ElementType precisionNamed(const std::string &name);
/// Whether a vector can look up a table that lies in registers.
bool hasLookUps(const Target &target);
ElementType integerInputOf(const Target &target);
std::optional<FactorTypes> halfTypesOf(mlir::Operation *contraction, const Target &target);
Decoding decodingOf(const Target &target);

/// Empty where direct arithmetic is as fast.
std::optional<WinogradPlan> planWinograd(weave::ConvOp conv, const Target &target);

/// A pass on kernels that have no layouts yet. It prepares the contractions that are to trade
/// multiplications for additions.
void tradeMultiplies(mlir::func::FuncOp graph, const Target &target);

} // namespace opweave::cpu
