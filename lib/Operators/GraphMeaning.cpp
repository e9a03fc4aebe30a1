// An operator that is defined as a graph of others. Its operands and results are the graph's values
// of the same names, and "$name" in a node's attributes stands for an attribute of its own.
#include "Meanings.h"
#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Operators/Budget.h"

#include "llvm/ADT/StringSet.h"

namespace opweave::ops {

void checkGraph(mlir::MLIRContext &context, const OperatorVersion &definition) {
  const Json &graph = *definition.graph;
  graph.allowKeys({"opsets", "nodes"});
  llvm::StringSet<> defined{""};
  for (const ValueDefinition &operand : definition.operands)
    defined.insert(operand.name);
  for (const front::JsonNode &node : front::readNodes(context, graph)) {
    for (const std::string &input : node.edges.inputs)
      if (!defined.contains(input))
        node.source.fail("it reads '{}', which nothing defines", input);
    for (const std::optional<Json> &declared : node.declaredOutputs)
      if (declared)
        declared->fail("an operator's graph serves any shape, so it cannot declare an output's");
    defined.insert_range(node.edges.outputs);
    front::AttributeReader reader(&context, *node.op.dialect);
    reader.lookUp = [&](const std::string &name) -> mlir::Attribute {
      if (!definition.findAttribute(name))
        fail("the operator has no attribute '{}'", name);
      return nullptr;
    };
    node.readAttributes(reader);
  }
  for (const ValueDefinition &result : definition.results)
    if (!defined.contains(result.name))
      graph.fail("no node produces the result '{}'", result.name);
}

Results lowerGraph(const Node &outer) {
  const OperatorVersion &definition = *outer.op.definition;
  mlir::MLIRContext *context = outer.graph().context();
  llvm::StringMap<mlir::Value> values;
  for (auto [operand, value] : llvm::zip(definition.operands, outer.operands))
    values[operand.name] = value;
  for (const front::JsonNode &inner : front::readNodes(*context, *definition.graph)) {
    Budget::spend();
    front::AttributeReader reader(context, *inner.op.dialect);
    reader.lookUp = [&](const std::string &name) { return outer.find(name); };
    std::vector<mlir::Value> operands;
    for (const std::string &input : inner.edges.inputs)
      operands.push_back(input.empty() ? nullptr : values.lookup(input));
    Results results = inner.source.blame([&] {
      Node node(outer.graph(), inner.op, operands,
                std::vector<weave::TensorType>(inner.edges.outputs.size()),
                inner.readAttributes(reader));
      node.depth = outer.depth + 1;
      return lower(node);
    });
    for (auto [name, result] : llvm::zip(inner.edges.outputs, results))
      values[name] = result.value();
  }
  std::vector<Tensor> results;
  for (const ValueDefinition &result : definition.results) {
    if (!values.lookup(result.name))
      break;
    results.emplace_back(outer.graph(), values[result.name]);
  }
  return results;
}

} // namespace opweave::ops
