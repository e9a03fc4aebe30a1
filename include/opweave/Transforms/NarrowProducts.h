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

} // namespace opweave
