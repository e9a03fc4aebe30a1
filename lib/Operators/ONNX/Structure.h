#pragma once

#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/ControlFlow.h"

/// The operators that hold graphs, or that take sequences and optionals. Here a `Tensor` may also
/// be the handle of a sequence.
namespace opweave::ops {

AdapterTable onnxControlFlow();
AdapterTable onnxSequences();
AdapterTable onnxSelections();

/// Null for an operator on plain tensors.
const Adapter *findStructureAdapter(const Node &node);

/// Lowers a node whose axes may be a run-time input, with a branch for each set of them.
Results lowerForAnyAxes(const Node &node);

/// The op that makes `value`, or null if that is a tensor.
inline weave::SequenceOp sequenceOf(Tensor value) {
  return value.value().getDefiningOp<weave::SequenceOp>();
}

/// A sequence's elements along a new first axis, or a tensor of shape [0] if it is empty.
Tensor asStack(Tensor sequence);
/// The sequence of the entries of `stack`.
Tensor fromStack(Tensor stack, bool isOptional = false);
/// Null if their number is known only at run time, or is too large to list.
std::optional<Tensors> elementsOf(Tensor sequence);
Tensor listOf(Graph &graph, const Tensors &elements, bool isOptional = false);

} // namespace opweave::ops
