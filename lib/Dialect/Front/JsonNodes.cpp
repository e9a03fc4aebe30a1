#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Support/Limits.h"

#include <queue>

namespace opweave::front {
namespace {

/// The entries of a list by position, or of an object by the definition's names.
std::vector<std::optional<Json>> inOrder(const std::optional<Json> &given,
                                         const std::vector<ValueDefinition> &definitions) {
  std::vector<std::optional<Json>> entries;
  auto append = [&](const Json &value) {
    for (const Json &entry : value.isArray() ? value.elements() : std::vector{value})
      entries.push_back(entry.isNull() ? std::nullopt : std::optional(entry));
  };
  if (given && given->isObject()) {
    std::vector<std::string> names;
    for (const ValueDefinition &definition : definitions) {
      names.push_back(definition.name);
      if (std::optional<Json> value = given->find(definition.name))
        append(*value);
      else
        entries.emplace_back();
    }
    given->allowKeys(names);
  } else if (given) {
    append(*given);
  }
  while (!entries.empty() && !entries.back())
    entries.pop_back();
  return entries;
}

Operator readOperator(mlir::MLIRContext &context, const Json &name, const Json &graph) {
  std::string text = name.text();
  auto [dialectName, op] = llvm::StringRef(text).split('.');
  if (op.empty())
    name.fail("'{0}' needs its dialect, as in 'onnx.{0}' or 'dml.{0}'", text);
  const DialectDefinition &dialect =
      *name.blame([&] { return &findDialect(context, dialectName.str()); });
  int64_t opset = dialect.defaultVersion;
  if (std::optional<Json> given =
          graph.find("opsets") ? graph["opsets"].find(dialect.name) : std::nullopt) {
    opset = given->count();
    if (opset < dialect.oldestVersion || opset > dialect.newestVersion)
      given->fail("opsets {} to {} are supported", dialect.oldestVersion, dialect.newestVersion);
  }
  return name.blame([&] { return Operator(dialect, op, opset); });
}

JsonNode readNode(mlir::MLIRContext &context, const Json &entry, const Json &graph) {
  entry.allowKeys({"op", "name", "inputs", "outputs", "attributes"});
  JsonNode node{entry, readOperator(context, entry["op"], graph)};
  for (const std::optional<Json> &input :
       inOrder(entry.find("inputs"), node.op.definition->operands))
    node.edges.inputs.push_back(input ? input->text() : "");
  for (const std::optional<Json> &output : inOrder(entry["outputs"], node.op.definition->results)) {
    bool isDeclared = output && output->isObject();
    node.edges.outputs.push_back(!output ? "" : (isDeclared ? (*output)["name"] : *output).text());
    node.declaredOutputs.push_back(isDeclared ? output : std::nullopt);
  }
  if (node.edges.outputs.empty())
    entry["outputs"].fail("a node needs an output");
  node.edges.node = entry.textOr("name", node.edges.outputs.back());
  return node;
}

} // namespace

std::vector<size_t> sortNodes(const std::vector<Edges> &nodes) {
  llvm::StringMap<size_t> producers;
  for (auto [i, node] : llvm::enumerate(nodes))
    for (const std::string &output : node.outputs)
      if (!output.empty() && !producers.try_emplace(output, i).second)
        fail("two nodes define the value '{}'", output);

  std::vector<size_t> waitingFor(nodes.size()), order;
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (auto [i, node] : llvm::enumerate(nodes)) {
    for (const std::string &input : node.inputs)
      if (auto producer = producers.find(input); producer != producers.end()) {
        readers[producer->second].push_back(i);
        ++waitingFor[i];
      }
    if (waitingFor[i] == 0)
      ready.push(i);
  }
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (size_t reader : readers[order.back()])
      if (--waitingFor[reader] == 0)
        ready.push(reader);
  }
  for (auto [i, node] : llvm::enumerate(nodes))
    if (waitingFor[i] > 0)
      fail("node '{}' depends on a cycle of nodes", node.node);
  return order;
}

mlir::DictionaryAttr JsonNode::readAttributes(AttributeReader reader) const {
  return source.blame([&] {
    return reader.readAll(*op.definition, source.find("attributes").value_or(Json::parse("{}")));
  });
}

std::vector<JsonNode> readNodes(mlir::MLIRContext &context, const Json &graph) {
  for (const auto &[name, opset] : graph.membersOf("opsets"))
    opset.blame([&] { findDialect(context, name); });
  std::vector<JsonNode> nodes, sorted;
  std::vector<Edges> edges;
  std::vector<Json> entries = graph["nodes"].elements();
  limits::checkNodeCount(std::ssize(entries));
  for (const Json &entry : entries)
    edges.push_back(nodes.emplace_back(readNode(context, entry, graph)).edges);
  for (size_t position : sortNodes(edges))
    sorted.push_back(std::move(nodes[position]));
  return sorted;
}

} // namespace opweave::front
