#include "Formats.h"
#include "OnnxEdges.h"
#include "OnnxFile.h"
#include "OnnxFunctions.h"
#include "opweave/Dialect/Constants.h"

#include "llvm/ADT/StringExtras.h"

namespace opweave {
namespace {

namespace proto = ::onnx;

std::string domainOf(const std::string &domain) { return domain.empty() ? "ai.onnx" : domain; }

DeclaredInput declare(const proto::ValueInfoProto &input) {
  if (!input.type().has_tensor_type())
    fail("input '{}' is not a tensor, and only tensors are supported", input.name());
  if (!input.type().tensor_type().has_shape())
    return {input.name(), std::nullopt};
  std::vector<DeclaredInput::Size> sizes;
  for (const auto &dim : input.type().tensor_type().shape().dim()) {
    // Exporters write names such as "?" for sizes that have nothing to do with each other.
    bool isNamed =
        llvm::any_of(dim.dim_param(), [](char c) { return llvm::isAlpha(c) || c & 128; });
    sizes.push_back({dim.has_dim_value() ? dim.dim_value() : -1, isNamed ? dim.dim_param() : ""});
  }
  return {input.name(), sizes};
}

class OnnxReader {
public:
  OnnxReader(ModelBuilder &model, llvm::StringRef bytes)
      : model(model), builder(model.builder), file(parseOnnxFile(bytes)),
        graph(*file.mutable_graph()), standard(front::findDialect(*builder.getContext(), "onnx")) {}

  void read() {
    inlineOnnxFunctions(file);
    readOpsets();
    for (proto::TensorProto &initializer : *graph.mutable_initializer())
      readInitializer(initializer);
    readInputs();
    readNodes(graph);
    for (const proto::ValueInfoProto &output : graph.output())
      model.addOutput(output.name());
  }

private:
  void readNodes(proto::GraphProto &from) {
    std::vector<front::Edges> edges, withCaptures;
    for (const proto::NodeProto &node : from.node()) {
      edges.push_back(edgesOf(node));
      llvm::append_range(withCaptures.emplace_back(edges.back()).inputs, capturesOf(node));
    }
    for (size_t position : front::sortNodes(withCaptures))
      readNode(*from.mutable_node(static_cast<int>(position)), edges[position]);
  }

  std::unique_ptr<mlir::Region> readSubgraph(proto::GraphProto &from, mlir::Location node) {
    auto region = std::make_unique<mlir::Region>();
    mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *block = builder.createBlock(region.get());
    model.inScope([&] {
      for (proto::TensorProto &initializer : *from.mutable_initializer())
        readInitializer(initializer);
      for (const proto::ValueInfoProto &input : from.input())
        if (llvm::none_of(from.initializer(),
                          [&](auto &each) { return each.name() == input.name(); }))
          model.define(input.name(),
                       block->addArgument(builder.getType<weave::UntypedType>(), node));
      readNodes(from);
      std::vector<std::string> outputs;
      for (const proto::ValueInfoProto &output : from.output())
        outputs.push_back(output.name());
      if (llvm::is_contained(outputs, ""))
        fail("an output of its graph has no name");
      weave::YieldOp::create(builder, node, model.read(outputs, node));
    });
    return region;
  }

  void readOpsets() {
    for (const proto::OperatorSetIdProto &import : file.opset_import())
      opsets[domainOf(import.domain())] = import.version();
    int64_t opset = opsets.lookup(standard.onnxDomain);
    // An older model is fine if none of its operators changed before the oldest opset.
    auto hasChanged = [&](const proto::NodeProto &node) {
      auto versions = standard.operators.find(node.op_type());
      return versions != standard.operators.end() && versions->second.front().since > opset;
    };
    if (opset > standard.newestVersion ||
        (opset != 0 && opset < standard.oldestVersion && llvm::any_of(graph.node(), hasChanged)))
      fail("the model has opset {}, and opsets {} to {} are supported; export it with one of those",
           opset, standard.oldestVersion, standard.newestVersion);
  }

  void readInitializer(proto::TensorProto &tensor) {
    try {
      model.addWeight(tensor.name(), takeOnnxTensor(tensor, model.path));
    } catch (const Error &error) {
      model.define(tensor.name(),
                   model.addUnsupported(model.locate(weave::kWeight, tensor.name()), {}, 1, error)
                       ->getResult(0));
    }
  }

  void readInputs() {
    std::vector<DeclaredInput> inputs;
    std::vector<ElementType> types;
    for (proto::ValueInfoProto input : graph.input()) {
      if (model.defines(input.name()))
        continue;
      // An optional input must be given.
      if (input.type().has_optional_type())
        *input.mutable_type() = proto::TypeProto(input.type().optional_type().elem_type());
      inputs.push_back(declare(input));
      try {
        types.push_back(onnxElementType(input.type().tensor_type().elem_type()));
      } catch (const Error &error) {
        fail("input '{}': {}", input.name(), error.what());
      }
    }
    model.addInputs(inputs, types);
  }

  /// ONNX writes a bool as an integer, and an enum's value as a string.
  mlir::Attribute readAttribute(proto::AttributeProto &attribute, const front::Operator &op) {
    const AttributeDefinition *definition = op.definition->findAttribute(attribute.name());
    std::string type = definition ? definition->type : "";
    switch (attribute.type()) {
    case proto::AttributeProto::INT:
      if (type == "float")
        return builder.getF64FloatAttr(static_cast<double>(attribute.i()));
      return type == "bool" ? builder.getBoolAttr(attribute.i() != 0)
                            : mlir::Attribute(builder.getI64IntegerAttr(attribute.i()));
    case proto::AttributeProto::FLOAT:
      return builder.getF64FloatAttr(attribute.f());
    case proto::AttributeProto::STRING:
      return op.dialect->enums.contains(type)
                 ? builder.getAttr<weave::CaseAttr>(attribute.s())
                 : mlir::Attribute(builder.getStringAttr(attribute.s()));
    case proto::AttributeProto::INTS:
      return builder.getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(attribute.ints()));
    case proto::AttributeProto::FLOATS:
      return builder.getDenseF64ArrayAttr(llvm::to_vector_of<double>(attribute.floats()));
    case proto::AttributeProto::STRINGS:
      return builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(attribute.strings()));
    case proto::AttributeProto::TENSOR:
      return weave::toAttribute(builder.getContext(),
                                takeOnnxTensor(*attribute.mutable_t(), model.path));
    default:
      return builder.getUnitAttr();
    }
  }

  front::Operator findOperator(const proto::NodeProto &node) {
    std::string domain = domainOf(node.domain());
    // ONNX Runtime's optimizer writes this operator of its own into the standard domain.
    if (domain == standard.onnxDomain && node.op_type() == "SimplifiedLayerNormalization")
      domain = "com.microsoft";
    if (domain == "ai.onnx.preview.training" && preview.operators.contains(node.op_type()))
      domain = preview.onnxDomain;
    if (domain == standard.onnxDomain)
      return {standard, node.op_type(), opsets.lookup(domain)};
    // Several dialects may share a domain. The one that has the operator serves it.
    const DialectDefinition *chosen = nullptr;
    for (const DialectDefinition *dialect : front::allDialects(*builder.getContext()))
      if (dialect->onnxDomain == domain && (!chosen || dialect->operators.contains(node.op_type())))
        chosen = dialect;
    if (chosen)
      return {*chosen, node.op_type(),
              opsets.contains(domain) ? opsets[domain] : chosen->defaultVersion};
    fail("operators of the domain '{}' are not supported; define them with --definitions or "
         "--plugin",
         domain);
  }

  void readNode(proto::NodeProto &node, const front::Edges &edges) {
    mlir::Location location = model.locate(node.op_type(), edges.node);
    std::vector<mlir::Value> operands = model.read(edges.inputs, location);
    mlir::Operation *created = nullptr;
    try {
      front::Operator op = findOperator(node);
      mlir::NamedAttrList attributes;
      std::map<std::string, std::unique_ptr<mlir::Region>> graphs;
      for (proto::AttributeProto &attribute : *node.mutable_attribute()) {
        if (attribute.has_g() && (op.dialect == &standard || op.dialect == &preview))
          graphs[attribute.name()] = readSubgraph(*attribute.mutable_g(), location);
        if (attribute.name().empty())
          fail("an attribute has no name");
        // On a front op, that name holds the opset of its dialect.
        if (attribute.name() == front::kOpset)
          attribute.set_name("opset_version");
        attributes.set(attribute.name(), readAttribute(attribute, op));
      }
      llvm::SmallVector<mlir::Type> results(edges.outputs.size(),
                                            builder.getType<weave::UntypedType>());
      std::vector<std::unique_ptr<mlir::Region>> regions;
      for (auto &[name, region] : graphs)
        regions.push_back(std::move(region));
      created = op.create(builder, location, operands, results,
                          builder.getDictionaryAttr(attributes), regions);
    } catch (const Error &error) {
      created = model.addUnsupported(location, operands, edges.outputs.size(), error);
    }
    for (auto [name, result] : llvm::zip(edges.outputs, created->getResults()))
      model.define(name, result);
  }

  ModelBuilder &model;
  mlir::OpBuilder &builder;
  proto::ModelProto file;
  proto::GraphProto &graph;
  const DialectDefinition &standard;
  const DialectDefinition &preview = front::findDialect(*builder.getContext(), "preview");
  llvm::StringMap<int64_t> opsets;
};

} // namespace

void readOnnx(ModelBuilder &model, llvm::StringRef bytes) { OnnxReader(model, bytes).read(); }

} // namespace opweave
