#include "OnnxFunctions.h"

#include "opweave/Support/Limits.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace opweave {
namespace {

namespace proto = ::onnx;

/// Fields that are newer than the schema that this is built with.
constexpr int kOverloadOfNode = 8, kDefaultsOfFunction = 11, kOverloadOfFunction = 13;

/// The serialized values of a field of strings or messages, whether the schema has it or not.
std::vector<std::string> fieldOf(const google::protobuf::Message &message, int number) {
  google::protobuf::UnknownFieldSet all;
  bool isKnown = message.GetDescriptor()->FindFieldByNumber(number) != nullptr;
  if (isKnown)
    all.ParseFromString(message.SerializeAsString());
  const auto &fields = isKnown ? all : message.GetReflection()->GetUnknownFields(message);
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i)
    if (const auto &field = fields.field(i);
        field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  return values;
}

std::string plainDomain(const std::string &domain) { return domain == "ai.onnx" ? "" : domain; }

using Identity = std::array<std::string, 3>;

Identity identify(const std::string &domain, const std::string &name,
                  const std::vector<std::string> &overload) {
  return {plainDomain(domain), name, overload.empty() ? "" : overload.back()};
}

class Inliner {
public:
  explicit Inliner(proto::ModelProto &model) : model(model) {
    const proto::GraphProto &graph = model.graph();
    for (const proto::FunctionProto &function : model.functions())
      functions[identify(function.domain(), function.name(),
                         fieldOf(function, kOverloadOfFunction))] = &function;
    for (const proto::ValueInfoProto &input : graph.input())
      names.insert(input.name());
    for (const proto::TensorProto &initializer : graph.initializer())
      names.insert(initializer.name());
    for (const proto::NodeProto &node : graph.node())
      names.insert_range(node.output());
  }

  void inlineCalls(proto::GraphProto &graph, int depth) {
    google::protobuf::RepeatedPtrField<proto::NodeProto> nodes;
    nodes.Swap(graph.mutable_node());
    for (proto::NodeProto &node : nodes)
      add(graph, std::move(node), depth);
  }

private:
  using Arguments = std::map<std::string, proto::AttributeProto>;
  using Rename = llvm::function_ref<void(std::string &)>;

  void add(proto::GraphProto &graph, proto::NodeProto node, int depth) {
    auto found =
        functions.find(identify(node.domain(), node.op_type(), fieldOf(node, kOverloadOfNode)));
    if (++visited > limits::kNodes)
      fail("its functions expand to more than {} nodes, which is the limit", limits::kNodes);
    if (depth > limits::kFunctionDepth)
      fail("functions and graphs are nested more than {} deep; does '{}' call itself?",
           limits::kFunctionDepth, node.op_type());
    if (found != functions.end())
      return expand(graph, node, *found->second, depth);
    for (proto::AttributeProto &attribute : *node.mutable_attribute())
      if (attribute.has_g())
        inlineCalls(*attribute.mutable_g(), depth + 1);
    *graph.add_node() = std::move(node);
  }

  /// ONNX demands that an operator means the same in the model's opset as in a function's.
  void importOpset(const proto::OperatorSetIdProto &opset) {
    if (llvm::none_of(model.opset_import(), [&](const proto::OperatorSetIdProto &known) {
          return plainDomain(known.domain()) == plainDomain(opset.domain());
        }))
      *model.add_opset_import() = opset;
  }

  void countCopy(size_t bytes) {
    copiedBytes += static_cast<int64_t>(bytes);
    if (copiedBytes > limits::kFunctionBytes)
      fail("its functions expand to more than {} MiB, which is the limit; pass weights to them as "
           "inputs",
           limits::kFunctionBytes >> 20);
  }

  std::string freshName(const std::string &wanted) {
    std::string name = wanted;
    while (!names.insert(name).second)
      name = fmt::format("{}_{}", wanted, ++renamed);
    return name;
  }

  static Arguments argumentsOf(const proto::NodeProto &call, const proto::FunctionProto &function) {
    Arguments arguments;
    for (const std::string &bytes : fieldOf(function, kDefaultsOfFunction)) {
      proto::AttributeProto attribute;
      if (!attribute.ParseFromString(bytes))
        fail("a default of the function '{}' is damaged", function.name());
      arguments[attribute.name()] = attribute;
    }
    for (const proto::AttributeProto &attribute : call.attribute())
      arguments[attribute.name()] = attribute;
    return arguments;
  }

  /// A copy of a function's node for one call.
  proto::NodeProto instanceOf(const proto::NodeProto &inner, const Arguments &arguments,
                              Rename rename) {
    proto::NodeProto node = inner;
    llvm::for_each(*node.mutable_input(), rename);
    llvm::for_each(*node.mutable_output(), rename);
    node.clear_attribute();
    for (const proto::AttributeProto &attribute : inner.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        proto::AttributeProto &copy = *node.add_attribute() = attribute;
        if (copy.has_g())
          instantiate(*copy.mutable_g(), arguments, rename);
      } else if (auto given = arguments.find(attribute.ref_attr_name()); given != arguments.end()) {
        countCopy(given->second.ByteSizeLong());
        proto::AttributeProto &passed = *node.add_attribute() = given->second;
        passed.set_name(attribute.name());
      }
    }
    return node;
  }

  void instantiate(proto::GraphProto &graph, const Arguments &arguments, Rename rename) {
    for (auto *ports : {graph.mutable_input(), graph.mutable_output()})
      for (proto::ValueInfoProto &port : *ports)
        rename(*port.mutable_name());
    for (proto::TensorProto &initializer : *graph.mutable_initializer())
      rename(*initializer.mutable_name());
    for (proto::NodeProto &node : *graph.mutable_node())
      node = instanceOf(node, arguments, rename);
  }

  void expand(proto::GraphProto &graph, const proto::NodeProto &call,
              const proto::FunctionProto &function, int depth) {
    if (call.input_size() > function.input_size() || call.output_size() > function.output_size())
      fail("node '{}' has more inputs or outputs than the function '{}'", call.name(),
           function.name());
    for (const proto::OperatorSetIdProto &opset : function.opset_import())
      importOpset(opset);
    std::string prefix = (call.name().empty() ? function.name() : call.name()) + "/";

    llvm::StringMap<std::string> outer{{"", ""}};
    for (int i = 0; i < function.input_size(); ++i)
      outer[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    for (auto [formal, actual] : llvm::zip(function.output(), call.output()))
      if (!actual.empty() && !outer.try_emplace(formal, actual).second) {
        // The function returns an input, or one value twice.
        proto::NodeProto &copy = *graph.add_node();
        copy.set_op_type("Identity");
        copy.add_input(outer[formal]);
        copy.add_output(actual);
      }
    auto rename = [&](std::string &name) {
      if (!outer.contains(name))
        outer[name] = freshName(prefix + name);
      name = outer[name];
      countCopy(name.size());
    };

    countCopy(function.ByteSizeLong() + prefix.size() * function.node_size());
    Arguments arguments = argumentsOf(call, function);
    for (const proto::NodeProto &inner : function.node()) {
      proto::NodeProto node = instanceOf(inner, arguments, rename);
      node.set_name(prefix + (inner.name().empty() ? inner.op_type() : inner.name()));
      add(graph, std::move(node), depth + 1);
    }
  }

  proto::ModelProto &model;
  std::map<Identity, const proto::FunctionProto *> functions;
  llvm::StringSet<> names;
  int64_t visited = 0, renamed = 0, copiedBytes = 0;
};

} // namespace

void inlineOnnxFunctions(::onnx::ModelProto &model) {
  if (model.functions_size() > 0)
    Inliner(model).inlineCalls(*model.mutable_graph(), 0);
}

} // namespace opweave
