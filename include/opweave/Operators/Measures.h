#pragma once

#include "opweave/Operators/Tensor.h"

/// Sizes that depend on data. Each measurement makes the run wait for its tensor, so what follows
/// from constants and other sizes is evaluated instead. The tensors are integers or bools, of fixed
/// shape.
namespace opweave::ops {

/// The elements of `x`, in row-major order. If any depends on data, none may be negative.
Shape measureSizes(Tensor x);
/// The one element of `x`, or 0 if that is negative.
Dim measure(Tensor x);
/// Fails the run unless the one element of `condition` is true.
void requireTrue(Tensor condition, const std::string &message);

/// A symbol that the model does not have yet.
Dim newSymbol(Graph &graph);
/// Gives a new symbol the value of an element of `x`, which is int64.
void defineSymbol(const Dim &symbol, Tensor x, int64_t position, bool isNegated = false);
/// Counts the times that it has been called with `counter` for the model being lowered.
int64_t nextNumber(Graph &graph, llvm::StringRef counter);
void forgetNumbers(mlir::Operation *model);

} // namespace opweave::ops
