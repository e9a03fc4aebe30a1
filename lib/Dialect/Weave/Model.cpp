#include "opweave/Dialect/Model.h"

#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/SourceNodes.h"
#include "opweave/Support/Error.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace opweave::weave {
namespace {

Port makePort(mlir::StringAttr name, const char *prefix, size_t position, mlir::Type type) {
  return {name ? name.str() : fmt::format("{}{}", prefix, position),
          llvm::dyn_cast<TensorType>(type)};
}

} // namespace

mlir::func::FuncOp graphOf(mlir::ModuleOp model) {
  auto functions = model.getOps<mlir::func::FuncOp>();
  if (!llvm::hasSingleElement(functions))
    fail("a model must have exactly one function");
  return *functions.begin();
}

std::vector<Port> inputsOf(mlir::func::FuncOp graph) {
  std::vector<Port> ports;
  for (auto [i, type] : llvm::enumerate(graph.getArgumentTypes()))
    ports.push_back(
        makePort(graph.getArgAttrOfType<mlir::StringAttr>(i, kPortName), "input", i, type));
  return ports;
}

std::vector<Port> outputsOf(mlir::func::FuncOp graph) {
  std::vector<Port> ports;
  for (auto [i, type] : llvm::enumerate(graph.getResultTypes()))
    ports.push_back(
        makePort(graph.getResultAttrOfType<mlir::StringAttr>(i, kPortName), "output", i, type));
  return ports;
}

mlir::DictionaryAttr portAttributes(mlir::MLIRContext *context, const std::string &name) {
  return mlir::DictionaryAttr::get(context, {{kPortName, mlir::StringAttr::get(context, name)}});
}

void eraseUnused(mlir::func::FuncOp graph) {
  llvm::DenseSet<mlir::ElementsAttr> erased;
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(graph.front()))) {
    if (op.getNumResults() == 0 || !op.use_empty())
      continue;
    if (auto constant = llvm::dyn_cast<ConstantOp>(op))
      erased.insert(constant.getValue());
    op.erase();
  }
  graph.walk([&](ConstantOp constant) { erased.erase(constant.getValue()); });
  llvm::for_each(erased, releaseBlob);
}

mlir::Location nodeLocation(mlir::MLIRContext *context, llvm::StringRef op, llvm::StringRef name) {
  return mlir::NameLoc::get(mlir::StringAttr::get(context, op + " '" + name + "'"));
}

std::optional<std::string> weightName(mlir::Location location) {
  auto node = llvm::dyn_cast<mlir::NameLoc>(location);
  llvm::StringRef text = node ? node.getName().strref() : "";
  if (!text.consume_front(kWeight) || !text.consume_front(" '"))
    return std::nullopt;
  return text.drop_back().str();
}

std::vector<std::string> sourceNodes(mlir::Location location) {
  llvm::SetVector<llvm::StringRef> nodes;
  location->walk([&](mlir::Location part) {
    if (auto name = llvm::dyn_cast<mlir::NameLoc>(part))
      nodes.insert(name.getName());
    return mlir::WalkResult::advance();
  });
  return {nodes.begin(), nodes.end()};
}

std::string describeNodes(mlir::Location location) {
  return llvm::join(sourceNodes(location), ", ");
}

} // namespace opweave::weave
