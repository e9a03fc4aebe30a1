#include "DxDispatchables.h"

namespace opweave::dx {
namespace {

Json descOf(const Json &dispatchable) {
  return dispatchable.findAny({"Desc", "desc"}).value_or(dispatchable);
}

/// In `dml`, or else in any dialect that --definitions loaded.
front::Operator findOperator(mlir::MLIRContext &context, const Json &type) {
  const DialectDefinition &dml = front::findDialect(context, "dml");
  if (!dml.find(type.text(), dml.defaultVersion))
    for (const DialectDefinition *dialect : front::allDialects(context))
      for (const std::string &name : {type.text(), dml.canonicalName(type.text())})
        if (dialect->conventions != "onnx" && dialect->find(name, dialect->defaultVersion))
          return {*dialect, name, dialect->defaultVersion};
  return type.blame([&] { return front::Operator(dml, type.text(), dml.defaultVersion); });
}

std::vector<Slot> readSlots(const std::vector<ValueDefinition> &fields, const Json &desc,
                            const front::AttributeReader &enums) {
  std::vector<Slot> slots;
  for (const ValueDefinition &field : fields) {
    if (field.isOptional && !desc.find(field.name)) {
      slots.push_back({field.name});
      continue;
    }
    std::vector<Json> tensors =
        field.isVariadic ? desc[field.name].elements() : std::vector{desc[field.name]};
    for (auto [entry, tensor] : llvm::enumerate(tensors))
      slots.push_back({field.name, entry, readTensorDesc(tensor, enums)});
  }
  return slots;
}

/// A scalar union holds a float16 as its bits, in UInt16.
mlir::DictionaryAttr decodeHalves(mlir::DictionaryAttr attributes) {
  mlir::Builder builder(attributes.getContext());
  if (llvm::none_of(attributes, [&](mlir::NamedAttribute attribute) {
        return attribute.getValue() == builder.getAttr<weave::CaseAttr>("FLOAT16");
      }))
    return attributes;
  mlir::NamedAttrList decoded(attributes);
  for (mlir::NamedAttribute attribute : attributes) {
    auto members = llvm::dyn_cast<mlir::DictionaryAttr>(attribute.getValue());
    if (auto bits = members ? members.getAs<mlir::IntegerAttr>("UInt16") : nullptr) {
      llvm::APFloat half(llvm::APFloat::IEEEhalf(), bits.getValue().trunc(16));
      decoded.set(attribute.getName(),
                  builder.getDictionaryAttr(builder.getNamedAttr(
                      "Float64", builder.getF64FloatAttr(half.convertToDouble()))));
    }
  }
  return builder.getDictionaryAttr(decoded);
}

} // namespace

bool isGraph(const Json &dispatchable) {
  std::string type = llvm::StringRef(dispatchable["type"].text()).lower();
  if (type == "onnx")
    dispatchable["type"].fail(
        "ONNX dispatchables are not supported; give the .onnx file to opweave itself");
  if (type == "hlsl" || type == "dmlserializedgraph")
    dispatchable["type"].fail(
        "{} dispatchables are not supported; DirectML operators and DML_GRAPH_DESC are",
        type == "hlsl" ? "HLSL" : "dmlSerializedGraph");
  return type == "dml_graph_desc";
}

Operator::Operator(mlir::MLIRContext &context, std::string name, const Json &dispatchable,
                   const front::AttributeReader &enums)
    : name(std::move(name)), source(dispatchable), op(findOperator(context, dispatchable["type"])) {
  Json desc = descOf(dispatchable);
  front::AttributeReader reader(&context, *op.dialect);
  reader.isDescriptor = true;
  attributes = decodeHalves(reader.readAll(*op.definition, desc, {"type", "bindings"}));
  inputs = readSlots(op.definition->operands, desc, enums);
  outputs = readSlots(op.definition->results, desc, enums);
}

OperatorGraph::OperatorGraph(const Json &dispatchable) {
  Json desc = descOf(dispatchable);
  desc.allowKeys({"type", "bindings", "InputCount", "OutputCount", "NodeCount", "Nodes",
                  "InputEdgeCount", "InputEdges", "OutputEdgeCount", "OutputEdges",
                  "IntermediateEdgeCount", "IntermediateEdges"},
                 true);
  for (const Json &node : desc["Nodes"].elements())
    nodes.push_back(node.isText() ? node
                                  : descOf(node).findAny({"Operator", "Name"}).value_or(node));
  std::vector<front::Edges> links(nodes.size());
  for (auto [i, link] : llvm::enumerate(links))
    link = {nodes[i].text(), {}, {std::to_string(i)}};

  for (std::string kind : {"InputEdges", "IntermediateEdges", "OutputEdges"})
    for (const Json &entry : desc.elementsOf(kind)) {
      Json edge = descOf(entry);
      auto nodeEnd = [&](const char *nodeKey, const char *slotKey) -> GraphEdge::End {
        if (edge[nodeKey].count() >= std::ssize(nodes))
          edge[nodeKey].fail("the graph has {} nodes", nodes.size());
        return {edge[nodeKey].count(), static_cast<size_t>(edge[slotKey].count())};
      };
      auto ownEnd = [&](const char *key) -> GraphEdge::End {
        return {std::nullopt, static_cast<size_t>(edge[key].count())};
      };
      GraphEdge &added = edges.emplace_back(
          GraphEdge{edge,
                    kind == "InputEdges" ? ownEnd("GraphInputIndex")
                                         : nodeEnd("FromNodeIndex", "FromNodeOutputIndex"),
                    kind == "OutputEdges" ? ownEnd("GraphOutputIndex")
                                          : nodeEnd("ToNodeIndex", "ToNodeInputIndex")});
      if (std::ranges::count(edges, added.to, &GraphEdge::to) > 1)
        edge.fail("another edge already ends there");
      if (added.from.node && added.to.node)
        links[*added.to.node].inputs.push_back(std::to_string(*added.from.node));
    }
  order = desc.blame([&] { return front::sortNodes(links); });
}

} // namespace opweave::dx
