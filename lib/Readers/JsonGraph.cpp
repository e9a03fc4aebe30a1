// Opweave's own graph format, which docs/graphs.md describes.
#include "Formats.h"
#include "opweave/Support/Files.h"
#include "opweave/Support/NumPy.h"

namespace opweave {
namespace {

constexpr int64_t kGraphFormatVersion = 1;

class GraphReader {
public:
  explicit GraphReader(ModelBuilder &model) : model(model), context(*model.builder.getContext()) {}

  void read(const Json &root) {
    if (root[kGraphVersionKey].integer() != kGraphFormatVersion)
      root[kGraphVersionKey].fail("this release reads version {}", kGraphFormatVersion);
    root.allowKeys(
        {"$schema", kGraphVersionKey, "opsets", "inputs", "constants", "nodes", "outputs"});
    readInputs(root.elementsOf("inputs"));
    for (const Json &entry : root.elementsOf("constants"))
      entry.blame([&] { model.addWeight(entry["name"].text(), readConstant(entry)); });
    for (const front::JsonNode &node : front::readNodes(context, root))
      node.source.blame([&] { readNode(node); });
    for (const Json &output : root["outputs"].elements())
      output.blame([&] { model.addOutput(output.text()); });
  }

private:
  void readInputs(const std::vector<Json> &entries) {
    std::vector<DeclaredInput> inputs;
    std::vector<ElementType> types;
    for (const Json &entry : entries) {
      entry.allowKeys({"name", "type", "shape"});
      std::vector<DeclaredInput::Size> sizes;
      for (const Json &size : entry["shape"].elements())
        sizes.push_back(size.isText() ? DeclaredInput::Size{-1, size.text()}
                                      : DeclaredInput::Size{size.count(), ""});
      if (entry["name"].text().empty())
        entry["name"].fail("a name cannot be empty");
      inputs.push_back({entry["name"].text(), sizes});
      types.push_back(front::readElementType(entry["type"]));
    }
    model.addInputs(inputs, types);
    for (auto [input, shape] : llvm::zip(inputs, resolveInputShapes(inputs, model.options.sizes)))
      for (auto [declared, size] : llvm::zip(*input.sizes, shape))
        namedSizes[declared.name] = size;
  }

  HostTensor readConstant(const Json &entry) const {
    entry.allowKeys({"name", "type", "shape", "values", "file"});
    if (!entry.find("file"))
      return front::readTensor(entry);
    if (entry.find("values"))
      entry.fail("give 'values' or 'file', and not both");
    HostTensor tensor = readNpy(fileBeside(model.path, entry["file"].text()));
    if ((entry.find("type") && front::readElementType(entry["type"]) != tensor.type()) ||
        (entry.find("shape") && entry["shape"].counts() != tensor.shape()))
      entry.fail("the file holds {}, which is not as declared", tensor.describe());
    return tensor;
  }

  mlir::Type readResultType(const std::optional<Json> &declared) {
    if (!declared)
      return weave::UntypedType::get(&context);
    declared->allowKeys({"name", "type", "shape"});
    Shape shape;
    for (const Json &size : (*declared)["shape"].elements()) {
      if (size.isText() && (size.text().empty() || !namedSizes.contains(size.text())))
        size.fail("no input has a size named '{}'", size.text());
      shape.push_back(size.isText() ? namedSizes[size.text()] : size.count());
    }
    return weave::TensorType::of(&context, shape, front::readElementType((*declared)["type"]));
  }

  void readNode(const front::JsonNode &node) {
    mlir::Location location = model.locate(node.op.name, node.edges.node);
    llvm::SmallVector<mlir::Type> results;
    for (const std::optional<Json> &declared : node.declaredOutputs)
      results.push_back(readResultType(declared));
    mlir::Operation *op =
        node.op.create(model.builder, location, model.read(node.edges.inputs, location), results,
                       node.readAttributes({&context, *node.op.dialect}));
    for (auto [name, result] : llvm::zip(node.edges.outputs, op->getResults()))
      model.define(name, result);
  }

  ModelBuilder &model;
  mlir::MLIRContext &context;
  std::map<std::string, Dim> namedSizes;
};

} // namespace

void readJsonGraph(ModelBuilder &model, const Json &root) { GraphReader(model).read(root); }

} // namespace opweave
