#include "opweave/Readers/Onnx.h"

#include "OnnxFile.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/Front.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

namespace opweave {
namespace {

namespace proto = ::onnx;

bool isStandardDomain(const std::string &domain) { return domain.empty() || domain == "ai.onnx"; }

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
  OnnxReader(mlir::MLIRContext &context, const std::string &path)
      : builder(&context), model(parseOnnxFile(path)), graph(*model.mutable_graph()),
        folder(std::filesystem::path(path).parent_path()),
        definitions(*front::definitionsOf(context.getOrLoadDialect("onnx"))) {}

  mlir::OwningOpRef<mlir::ModuleOp> read(const FixedSizes &fixed) {
    readOpset();
    mlir::Location nowhere = builder.getUnknownLoc();
    mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(nowhere);
    builder.setInsertionPointToEnd(module->getBody());
    function =
        mlir::func::FuncOp::create(builder, nowhere, "main", builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(function.addEntryBlock());
    for (proto::TensorProto &initializer : *graph.mutable_initializer())
      readInitializer(initializer);
    readInputs(fixed);
    for (int position : sortOnnxNodes(graph))
      readNode(*graph.mutable_node(position));
    readOutputs();
    return module;
  }

private:
  void readOpset() {
    for (const proto::OperatorSetIdProto &import : model.opset_import())
      if (isStandardDomain(import.domain()))
        opset = import.version();
    if (opset != 0 && (opset < definitions.oldestVersion || opset > definitions.newestVersion))
      fail("the model has opset {}, and opsets {} to {} are supported; export it with one of those",
           opset, definitions.oldestVersion, definitions.newestVersion);
  }

  mlir::DictionaryAttr portAttributes(const std::string &name) {
    return builder.getDictionaryAttr({{weave::kPortName, builder.getStringAttr(name)}});
  }

  mlir::Operation *createUnsupported(mlir::Location location, size_t results, const Error &why) {
    llvm::SmallVector<mlir::Type> types(results, builder.getType<weave::UntypedType>());
    return weave::UnsupportedOp::create(builder, location, types, mlir::ValueRange(), why.what());
  }

  void readInitializer(proto::TensorProto &tensor) {
    mlir::Location location = weave::nodeLocation(builder.getContext(), "weight", tensor.name());
    try {
      values[tensor.name()] =
          weave::createConstant(builder, location, takeOnnxTensor(tensor, folder));
    } catch (const Error &error) {
      values[tensor.name()] = createUnsupported(location, 1, error)->getResult(0);
    }
  }

  void readInputs(const FixedSizes &fixed) {
    std::vector<DeclaredInput> inputs;
    std::vector<int> typeCodes;
    for (const proto::ValueInfoProto &input : graph.input())
      if (values.try_emplace(input.name()).second) {
        inputs.push_back(declare(input));
        typeCodes.push_back(input.type().tensor_type().elem_type());
      }
    for (auto [i, shape] : llvm::enumerate(resolveInputShapes(inputs, fixed))) {
      try {
        auto type =
            weave::TensorType::of(builder.getContext(), shape, onnxElementType(typeCodes[i]));
        std::ignore =
            function.insertArgument(i, type, portAttributes(inputs[i].name), function.getLoc());
      } catch (const Error &error) {
        fail("input '{}': {}", inputs[i].name, error.what());
      }
      values[inputs[i].name] = function.getArgument(i);
    }
  }

  mlir::Attribute readAttribute(proto::AttributeProto &attribute) {
    auto from = [&](const AttributeValue &value) {
      return front::toAttribute(builder.getContext(), value);
    };
    switch (attribute.type()) {
    case proto::AttributeProto::INT:
      return from(attribute.i());
    case proto::AttributeProto::FLOAT:
      return from(double{attribute.f()});
    case proto::AttributeProto::STRING:
      return from(attribute.s());
    case proto::AttributeProto::INTS:
      return from(std::vector<int64_t>(attribute.ints().begin(), attribute.ints().end()));
    case proto::AttributeProto::FLOATS:
      return from(std::vector<double>(attribute.floats().begin(), attribute.floats().end()));
    case proto::AttributeProto::STRINGS:
      return from(std::vector(attribute.strings().begin(), attribute.strings().end()));
    case proto::AttributeProto::TENSOR:
      return weave::toAttribute(builder.getContext(),
                                takeOnnxTensor(*attribute.mutable_t(), folder));
    default:
      return builder.getUnitAttr();
    }
  }

  mlir::Operation *createFrontOp(proto::NodeProto &node, mlir::Location location,
                                 mlir::ValueRange operands) {
    if (!isStandardDomain(node.domain()))
      fail("operators of the domain '{}' are not supported", node.domain());
    const OperatorVersion *definition = definitions.find(node.op_type(), opset);
    if (!definition)
      fail("ONNX has no such operator in opset {}", opset);
    mlir::OperationState state(location, "onnx." + node.op_type());
    state.addOperands(operands);
    state.types.assign(node.output_size(), builder.getType<weave::UntypedType>());
    for (proto::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.name().empty())
        fail("an attribute has no name");
      state.attributes.set(attribute.name(), readAttribute(attribute));
    }
    front::checkNode(*definition, operands.getTypes(), node.output_size(), state.attributes);
    state.addAttribute(front::kOpset, builder.getI64IntegerAttr(opset));
    return builder.create(state);
  }

  void readNode(proto::NodeProto &node) {
    mlir::Location location =
        weave::nodeLocation(builder.getContext(), node.op_type(), onnxNodeName(node));
    llvm::SmallVector<mlir::Value> operands;
    for (const std::string &name : node.input()) {
      operands.push_back(name.empty()
                             ? weave::AbsentOp::create(builder, location, builder.getNoneType())
                             : values.lookup(name));
      if (!operands.back())
        fail("{} reads '{}', which nothing defines", weave::describeNodes(location), name);
    }
    mlir::Operation *op = nullptr;
    try {
      op = createFrontOp(node, location, operands);
    } catch (const Error &error) {
      op = createUnsupported(location, node.output_size(), error);
      op->setOperands(operands);
    }
    for (auto [name, result] : llvm::zip(node.output(), op->getResults()))
      values[name] = result;
  }

  void readOutputs() {
    if (graph.output().empty())
      fail("the model has no outputs");
    llvm::SmallVector<mlir::Value> results;
    llvm::SmallVector<mlir::DictionaryAttr> names;
    for (const proto::ValueInfoProto &output : graph.output()) {
      results.push_back(values.lookup(output.name()));
      if (!results.back())
        fail("no node produces the output '{}'", output.name());
      names.push_back(portAttributes(output.name()));
    }
    auto terminator = mlir::func::ReturnOp::create(builder, function.getLoc(), results);
    function.setType(
        builder.getFunctionType(function.getArgumentTypes(), terminator.getOperandTypes()));
    function.setAllResultAttrs(names);
  }

  mlir::OpBuilder builder;
  proto::ModelProto model;
  proto::GraphProto &graph;
  std::filesystem::path folder;
  const DialectDefinition &definitions;
  int64_t opset = 0;
  mlir::func::FuncOp function;
  llvm::StringMap<mlir::Value> values;
};

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readOnnx(mlir::MLIRContext &context, const std::string &path,
                                           const FixedSizes &fixed) {
  context.loadDialect<mlir::func::FuncDialect, weave::WeaveDialect>();
  return OnnxReader(context, path).read(fixed);
}

} // namespace opweave
