#pragma once

#include "opweave/Dialect/Weave.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave {

/// `input` is what the target's instructions multiply by signed weights: uint8, int8 or int16.
void makeIntegerProducts(mlir::func::FuncOp graph, ElementType input);

void tabulate(mlir::func::FuncOp graph);
void skipRoundTrips(mlir::func::FuncOp graph);

struct FactorTypes {
  ElementType input, weights;
};

/// `typesFor` is asked about float32 contractions. Empty leaves one as it is.
void makeHalfProducts(mlir::func::FuncOp graph,
                      llvm::function_ref<std::optional<FactorTypes>(mlir::Operation *)> typesFor);

namespace cpu {

struct Target;

/// "f32", "bf16" or "f16".
ElementType precisionNamed(const std::string &name);
/// Whether a vector can look up a table that lies in registers.
bool hasLookUps(const Target &target);
ElementType integerInputOf(const Target &target);
std::optional<FactorTypes> halfTypesOf(mlir::Operation *contraction, const Target &target);

} // namespace cpu
} // namespace opweave
