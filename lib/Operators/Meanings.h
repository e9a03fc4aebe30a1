#pragma once

#include "opweave/Operators/Adapters.h"

/// The meanings that definitions carry.
namespace opweave::ops {

/// Throws for a name or a function that does not exist.
void checkFormula(const Formula &formula, const OperatorVersion &definition);
Tensor lowerFormula(const Node &node);

void checkGraph(mlir::MLIRContext &context, const OperatorVersion &definition);
Results lowerGraph(const Node &node);

/// A number attribute, or a union that holds one, as a scalar of `type`.
Tensor scalarOf(Graph &graph, mlir::Attribute number, ElementType type);

} // namespace opweave::ops
