#include "Source.h"
#include "opweave/Readers/InMemory.h"

#include <nlohmann/json.hpp>

namespace opweave {
namespace {

using Tree = nlohmann::ordered_json;

Graph graphOf(Graph::Source source) {
  return Graph(std::make_shared<const Graph::Source>(std::move(source)));
}

ElementType elementTypeOf(opweave_type code) {
  if (std::optional<ElementType> type = findElementType(code))
    return *type;
  fail("{} is not an element type", static_cast<int>(code));
}

} // namespace

Graph Graph::fromFile(std::string path) {
  return graphOf({path, [path](mlir::MLIRContext &context, const ReadOptions &options) {
                    Script script;
                    return readModel(context, path, options, script);
                  }});
}

Graph Graph::fromBytes(std::string bytes, std::string path) {
  return graphOf({path, [path, bytes = std::move(bytes)](mlir::MLIRContext &context,
                                                         const ReadOptions &options) {
                    Script script;
                    return readModelBytes(context, path, bytes, options, script);
                  }});
}

struct GraphBuilder::Parts {
  /// Keeps the first mistake for later.
  template <typename Action>
  void add(const char *kind, const std::string &name, Action &&action) {
    if (Result<> added = attempt(action); !added && mistake.empty())
      mistake = fmt::format("{} '{}': {}", kind, name, added.error());
  }

  Tree root{{"opweave_graph", 1}, {"nodes", Tree::array()}, {"outputs", Tree::array()}};
  std::vector<NamedTensor> weights;
  std::string mistake;
};

GraphBuilder::GraphBuilder() : parts(std::make_unique<Parts>()) {}
GraphBuilder::~GraphBuilder() = default;

GraphBuilder &GraphBuilder::input(const std::string &name, opweave_type type,
                                  const std::vector<Size> &shape) {
  parts->add("input", name, [&] {
    Tree sizes = Tree::array();
    for (const Size &size : shape)
      std::visit([&](const auto &value) { sizes.push_back(value); }, size);
    parts->root["inputs"].push_back(
        Tree{{"name", name}, {"type", elementTypeOf(type).name}, {"shape", sizes}});
  });
  return *this;
}

GraphBuilder &GraphBuilder::constant(const std::string &name, const opweave_tensor &tensor) {
  parts->add("constant", name, [&] {
    if (tensor.rank > 0 && !tensor.shape)
      fail("it has no shape");
    HostTensor copy(elementTypeOf(tensor.type), {tensor.shape, tensor.shape + tensor.rank});
    if (copy.byteCount() > 0 && !tensor.data)
      fail("it has no data");
    std::copy_n(static_cast<const char *>(tensor.data), copy.byteCount(), copy.data());
    parts->weights.push_back({name, copy});
  });
  return *this;
}

GraphBuilder &GraphBuilder::node(const std::string &op, const Names &inputs, const Names &outputs,
                                 const std::string &attributes) {
  parts->add("the attributes of", op, [&] {
    parts->root["nodes"].push_back(Tree{{"op", op},
                                        {"inputs", inputs},
                                        {"outputs", outputs},
                                        {"attributes", Json::parse(attributes).raw()}});
  });
  return *this;
}

GraphBuilder &GraphBuilder::output(const std::string &name) {
  parts->root["outputs"].push_back(name);
  return *this;
}

GraphBuilder &GraphBuilder::opset(const std::string &dialect, int64_t version) {
  parts->root["opsets"][dialect] = version;
  return *this;
}

Graph GraphBuilder::build(std::string name) const {
  return graphOf(
      {std::move(name), [built = *parts](mlir::MLIRContext &context, const ReadOptions &options) {
         if (!built.mistake.empty())
           throw Error(built.mistake);
         return readGraph(context, Json::parse(built.root.dump()), built.weights, options);
       }});
}

} // namespace opweave
