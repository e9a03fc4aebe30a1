#include "opweave/Dialect/Model.h"

#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/SourceNodes.h"
#include "opweave/Support/Error.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace opweave::weave {
namespace {

Port makePort(mlir::StringAttr name, const char *prefix, size_t position, mlir::Type type) {
  return {name ? name.str() : fmt::format("{}{}", prefix, position),
          llvm::dyn_cast<TensorType>(type)};
}

/// Returns the loop that takes its place.
mlir::Operation *dropUnusedStacks(LoopOp loop) {
  llvm::BitVector unused;
  for (mlir::OpResult result : loop.getResults())
    unused.push_back(result.getResultNumber() >= loop.getNumOperands() && result.use_empty());
  if (unused.none())
    return loop;
  loop.getBody()->getTerminator()->eraseOperands(unused);
  return mlir::IRRewriter(loop.getContext()).eraseOpResults(loop, unused);
}

void eraseUnusedIn(mlir::Block &block, llvm::DenseSet<mlir::ElementsAttr> &erased) {
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (op.getNumResults() > 0 && op.use_empty()) {
      if (auto constant = llvm::dyn_cast<ConstantOp>(op);
          constant && llvm::isa<mlir::DenseResourceElementsAttr>(constant.getValue()))
        erased.insert(constant.getValue());
      op.erase();
    } else if (!llvm::isa<FusionOp, SegmentOp>(op)) {
      auto loop = llvm::dyn_cast<LoopOp>(op);
      for (mlir::Region &region : (loop ? dropUnusedStacks(loop) : &op)->getRegions())
        eraseUnusedIn(region.front(), erased);
    }
  }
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

std::vector<mlir::func::FuncOp> segmentsOf(mlir::func::FuncOp graph) {
  std::vector<mlir::func::FuncOp> segments;
  graph.walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) {
    if (llvm::isa<SegmentOp>(op))
      segments.push_back(llvm::cast<mlir::func::FuncOp>(op->getRegion(0).front().front()));
    return llvm::isa<SegmentOp, FusionOp>(op) ? mlir::WalkResult::skip()
                                              : mlir::WalkResult::advance();
  });
  return segments.empty() ? std::vector{graph} : segments;
}

mlir::func::FuncOp wholeGraphOf(mlir::func::FuncOp segment) {
  auto outer = segment->getParentOfType<mlir::func::FuncOp>();
  return outer ? outer : segment;
}

std::vector<std::string> measuredSymbolsOf(mlir::func::FuncOp graph) {
  std::vector<std::string> symbols;
  graph.walk([&](MeasureOp op) { symbols.push_back(op.getSymbol().str()); });
  return symbols;
}

void eraseUnused(mlir::func::FuncOp graph) {
  llvm::DenseSet<mlir::ElementsAttr> erased;
  eraseUnusedIn(graph.front(), erased);
  if (!erased.empty())
    wholeGraphOf(graph).walk([&](ConstantOp constant) { erased.erase(constant.getValue()); });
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
