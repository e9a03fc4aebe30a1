#pragma once

#include "DxResources.h"
#include "ModelBuilder.h"

namespace opweave::dx {

/// A tensor field of a descriptor, or one entry of a field that is an array.
struct Slot {
  std::string field;
  size_t entry = 0;
  /// Empty if the descriptor leaves it out.
  std::optional<TensorDesc> tensor;
};

/// A dispatchable that is one operator.
struct Operator {
  Operator(mlir::MLIRContext &context, std::string name, const Json &dispatchable,
           const front::AttributeReader &enums);

  std::string name;
  Json source;
  front::Operator op;
  std::vector<Slot> inputs, outputs;
  mlir::DictionaryAttr attributes;
};

/// Where an operator's input comes from, or where its output goes, in a graph.
struct GraphEdge {
  Json source;
  /// The node and its slot. Empty for the graph's own input or output, whose number is in `slot`.
  struct End {
    std::optional<size_t> node;
    size_t slot;
    bool operator==(const End &) const = default;
  } from, to;

  /// For an edge that starts or ends outside the graph.
  std::string bindPoint() const {
    return from.node ? fmt::format("out_{}", to.slot) : fmt::format("in_{}", from.slot);
  }
};

/// A DML_GRAPH_DESC.
struct OperatorGraph {
  explicit OperatorGraph(const Json &dispatchable);

  /// Each names an operator among the dispatchables.
  std::vector<Json> nodes;
  std::vector<GraphEdge> edges;
  /// Each node after those that it reads.
  std::vector<size_t> order;
};

/// Throws for the kinds that are neither an operator nor a graph.
bool isGraph(const Json &dispatchable);

} // namespace opweave::dx
