// Reads the facts off a planned graph.
#include "Gather.h"
#include "opweave/Codegen/Launches.h"
#include "opweave/Compiler/Compilation.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Dialect/Native.h"
#include "opweave/Dialect/SourceNodes.h"
#include "opweave/Report/LiveBytes.h"
#include "opweave/Support/Error.h"
#include "opweave/Transforms/Transforms.h"

#include "llvm/ADT/StringSet.h"

namespace opweave::facts {
namespace {

using namespace weave;
using mlir::func::FuncOp;

/// Without the weights, which locations name too.
std::vector<std::string> operatorNodes(mlir::Location location) {
  std::vector<std::string> nodes = sourceNodes(location);
  std::string weightPrefix = kWeight.str() + " '";
  std::erase_if(nodes, [&](const std::string &node) { return node.starts_with(weightPrefix); });
  return nodes;
}

/// Adds the symbols that the graph defines. Without control flow, it refuses sizes that a run
/// would.
SymbolValues bindSizes(FuncOp graph, SymbolValues symbols) {
  std::vector<std::string> given;
  for (const auto &[name, value] : symbols)
    given.push_back(fmt::format("{} = {}", name, value));
  for (mlir::Operation &op : graph.front()) {
    if (auto let = llvm::dyn_cast<LetOp>(op))
      symbols[let.getSymbol().str()] = evaluate(let.getValue(), symbols);
    auto require = llvm::dyn_cast<RequireOp>(op);
    if (require && wholeGraphOf(graph) == graph && evaluate(require.getCondition(), symbols) < 0)
      fail("{}: {}; the inputs have {}. Choose other sizes with --dim or --shape",
           describeNodes(op.getLoc()), require.getMessage().str(), fmt::join(given, ", "));
  }
  return symbols;
}

/// A change of type counts as movement: a reorder can make it.
bool computes(mlir::Operation &op) {
  if (auto elementwise = llvm::dyn_cast<ElementwiseOp>(op))
    return !llvm::is_contained({Function::Cast, Function::Bitcast}, elementwise.getFunction());
  if (auto scatter = llvm::dyn_cast<ScatterOp>(op))
    return scatter.getAdds();
  return op.hasTrait<Contraction>() || llvm::isa<ReduceOp, ScanOp, SortOp>(op);
}

std::string nameOf(mlir::Operation &op) {
  if (auto elementwise = llvm::dyn_cast<ElementwiseOp>(op))
    return stringifyFunction(elementwise.getFunction()).str();
  if (auto reduce = llvm::dyn_cast<ReduceOp>(op))
    return "reduce " + stringifyFunction(reduce.getFunction()).str();
  return op.getName().stripDialect().str();
}

/// Wider lanes that hold centered bytes give the same sums.
ElementType factorsOf(mlir::Operation &contraction) {
  ElementType weights = typeOf(contraction.getOperand(1)).getElement();
  return contraction.hasAttr(kExactSums) || (widens(&contraction) && weights.isInteger()) ? kInt8
                                                                                          : weights;
}

std::string tagOf(TensorType type) {
  if (!type.getLayout().isRowMajor())
    return type.getLayout().str();
  std::string tag;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    tag += static_cast<char>('a' + axis);
  return tag;
}

/// Follows `value` across segments and control flow to a value that it can be.
mlir::Value originOf(mlir::Value value) {
  if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value)) {
    mlir::Operation *owner = argument.getOwner()->getParentOp();
    owner = llvm::isa<FuncOp>(owner) ? owner->getParentOp() : owner;
    return llvm::isa<SegmentOp, LoopOp>(owner)
               ? originOf(owner->getOperand(argument.getArgNumber()))
               : value;
  }
  mlir::Operation *op = value.getDefiningOp();
  if (!llvm::isa<SegmentOp, IfOp, LoopOp>(op))
    return value;
  mlir::Block &block = op->getRegion(0).front();
  mlir::Block &body = llvm::isa<SegmentOp>(op) ? block.front().getRegion(0).front() : block;
  return originOf(body.back().getOperand(llvm::cast<mlir::OpResult>(value).getResultNumber()));
}

class GraphReader {
public:
  GraphReader(FuncOp function, const SymbolValues &given) : symbols(given) {
    for (mlir::Value input : function.getArguments())
      graph.inputs.push_back(positionOf(input));
    for (FuncOp segment : segmentsOf(function)) {
      symbols = bindSizes(segment, given);
      for (FusionOp fusion : segment.getOps<FusionOp>()) {
        Group group = read(fusion);
        (fusion.getAlias() ? graph.aliases : graph.kernels).push_back(std::move(group));
      }
    }
    for (mlir::Value output : function.front().getTerminator()->getOperands())
      graph.outputs.push_back(positionOf(output));
    graph.liveBytes = countLiveBytes(graph.tensors, std::ssize(graph.kernels));
  }

  Graph graph;

private:
  Group read(FusionOp fusion) {
    Group group{operatorNodes(fusion.getLoc())};
    for (mlir::Operation &op : fusion.getBody()->without_terminator())
      if (!llvm::isa<ConstantOp, BroadcastOp>(op))
        group.ops.push_back(nameOf(op));
    for (mlir::Operation &op : *fusion.getBody())
      if (op.hasTrait<Contraction>())
        group.products.push_back(CodedWeights::of(&op) ? CodedWeights::of(&op)->describe()
                                                       : std::string(factorsOf(op).name));
    group.onlyMovesData = llvm::none_of(*fusion.getBody(), computes);
    if (auto boundary = fusion->getAttrOfType<mlir::StringAttr>("weave.boundary"))
      group.boundary = boundary.str();

    // An alias lies between two kernels: its operands end with the first, and its results start
    // with the second.
    int64_t next = std::ssize(graph.kernels), last = fusion.getAlias() ? next - 1 : next;
    for (mlir::Value operand : fusion.getInputs()) {
      group.operands.push_back(positionOf(operand));
      graph.tensors[group.operands.back()].last = last;
    }
    for (mlir::Value result : fusion.getResults()) {
      group.results.push_back(positionOf(result));
      graph.tensors[group.results.back()].first = next;
      graph.tensors[group.results.back()].last = last;
    }
    return group;
  }

  size_t positionOf(mlir::Value value) {
    value = originOf(value);
    auto [entry, isNew] = positions.try_emplace(value, graph.tensors.size());
    if (isNew) {
      TensorType type = typeOf(value);
      auto [space, offset] = placeOf(value);
      graph.tensors.push_back({std::string(type.getElement().name),
                               evaluate(type.getShape(), symbols), tagOf(type), space,
                               footprintOf(type, offset)});
    }
    return entry->second;
  }

  std::pair<Space, int64_t> placeOf(mlir::Value value) const {
    auto fusion = value.getDefiningOp<FusionOp>();
    if (!fusion)
      return {value.getDefiningOp() ? Space::Weights : Space::Input, 0};
    if (std::optional<Shape> offsets = fusion.getOffsets())
      if (Dim offset = offsets->at(llvm::cast<mlir::OpResult>(value).getResultNumber());
          offset != -1)
        return {Space::Workspace, evaluate(offset, symbols)};
    return fusion.getAlias() ? placeOf(fusion.getInputs()[0])
                             : std::pair(Space::Output, int64_t{0});
  }

  /// A block that is larger than its axis is a pitch: the gaps may belong to other tensors.
  Footprint footprintOf(TensorType type, int64_t offset) const {
    int64_t bytes = evaluate(type.getByteCount(), symbols), width = type.getElement().bytes;
    const std::vector<Layout::Block> &blocks = type.getLayout().blocks();
    if (bytes == 0 || blocks.size() != 1)
      return {offset, bytes};
    int64_t run = evaluate(type.getShape()[blocks[0].axis], symbols) * width;
    int64_t pitch = blocks[0].size * width;
    return run < pitch ? Footprint{offset, bytes - pitch + run, run, pitch}
                       : Footprint{offset, bytes};
  }

  SymbolValues symbols;
  llvm::DenseMap<mlir::Value, size_t> positions;
};

std::vector<Port> describePorts(const std::vector<weave::Port> &ports, const SymbolValues &sizes) {
  std::vector<Port> described;
  for (const weave::Port &port : ports)
    described.push_back(
        describePort(port.name, port.type.getElement(), port.type.getShape(), sizes));
  return described;
}

std::vector<std::string> findRemoved(const std::vector<std::string> &nodes, const Graph &graph) {
  llvm::StringSet<> seen;
  for (const Group &group : llvm::concat<const Group>(graph.kernels, graph.aliases))
    seen.insert_range(group.nodes);
  std::vector<std::string> removed;
  llvm::copy_if(nodes, std::back_inserter(removed),
                [&](const std::string &node) { return seen.insert(node).second; });
  return removed;
}

} // namespace

Model ofModel(const std::string &name, Compilation &compilation,
              const std::function<Sizes()> &chooseSizes) {
  std::vector<std::string> nodes;
  for (mlir::Operation &op : compilation.graph().front())
    if (op.getNumRegions() == 0)
      llvm::append_range(nodes, operatorNodes(op.getLoc()));
  compilation.advanceTo(Stage::Fused);
  Sizes sizes = chooseSizes();

  return inFile(name, [&] {
    FuncOp graph = compilation.graph();
    SymbolValues symbols = sizes.values;
    for (const std::string &measured : measuredSymbolsOf(graph))
      symbols[measured] = artifact::kNominalMeasured;
    int64_t workspace = 0;
    for (FuncOp segment : segmentsOf(graph))
      workspace =
          std::max(workspace, evaluate(segment->getAttrOfType<DimAttr>(kWorkspaceBytes).getValue(),
                                       bindSizes(segment, symbols)));
    Model model{name, compilation.target().name, sizes,
                describePorts(compilation.inputs(), symbols),
                describePorts(compilation.outputs(), symbols)};
    cpu::Launches described = cpu::describeLaunches(graph, compilation.target());
    for (cpu::Launches::Launch &launch : described.launches)
      model.kernels.push_back({launch.symbol, launch.schedule,
                               describeNodes(launch.fusion.getLoc()),
                               evaluate(launch.flops, symbols), evaluate(launch.bytes, symbols)});
    model.workspaceBytes = workspace;
    model.nativeOperators = nativeOperatorsOf(graph);
    model.weightBytes = described.weightBytes;
    model.roofline = Roofline::of(compilation.target());
    model.graph = GraphReader(graph, symbols).graph;
    model.graph->removedNodes = findRemoved(nodes, *model.graph);
    return model;
  });
}

} // namespace opweave::facts
