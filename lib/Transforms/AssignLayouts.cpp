// Chooses a layout for each value between kernels, for the lowest cost over the whole graph.
//
// 1. Each value has a few layouts to choose from, and each loop a few innermost variables.
// 2. The target prices each access, for each pair of those. A read may instead go through a
//    reorder, at that price. Outputs and weights need one exact layout.
// 3. `Labeling` makes all choices at once, so they agree across branches and joins.
// 4. The reorders that were paid for are inserted. Those of constants fold.
#include "LayoutChoices.h"
#include "Utilities.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Support/Labeling.h"

#include <cmath>

namespace opweave {
namespace {

using namespace weave;

/// Among layouts that cost the same, the earlier choice wins.
constexpr double kTieBreak = 1e-3;

/// Whether `fusion` only gives a new shape to what then leaves the model.
bool reshapesOutput(FusionOp fusion) {
  auto reshape = fusion.getRoot().getDefiningOp<ReshapeOp>();
  return reshape && !reshape.getInput().getDefiningOp() && isOutput(fusion.getResult(0));
}

/// If `fusion` only transposes what then leaves the model: the layout of its input that spares it.
std::optional<Layout> layoutThatSpares(FusionOp fusion) {
  mlir::Value root = fusion.getRoot(), result = fusion.getResult(0);
  if (auto barrier = root.getDefiningOp<ReorderOp>())
    root = barrier.getInput();
  auto transpose = root.getDefiningOp<TransposeOp>();
  bool leaves = llvm::any_of(result.getUsers(), [](mlir::Operation *user) {
    auto reader = llvm::dyn_cast<FusionOp>(user);
    return !reader || reshapesOutput(reader);
  });
  if (!leaves || !transpose || transpose.getInput().getDefiningOp())
    return std::nullopt;
  return Layout(transpose.getPermutation());
}

/// Whether `fusion` puts a tensor in memory so that lookups find whole rows. Only data can tell how
/// often they come, so no price would be right.
bool preparesLookups(FusionOp fusion) {
  return fusion.getRoot().getDefiningOp<ReorderOp>() &&
         llvm::any_of(fusion.getResult(0).getUses(), [](mlir::OpOperand &use) {
           auto reader = llvm::dyn_cast<FusionOp>(use.getOwner());
           return reader &&
                  llvm::any_of(reader.getBody()->getArgument(use.getOperandNumber()).getUsers(),
                               llvm::IsaPred<GatherOp>);
         });
}

class Assigner {
public:
  Assigner(mlir::func::FuncOp graph, const TargetPolicy &policy, std::optional<Layout> forced)
      : graph(graph), policy(policy), forced(std::move(forced)) {}

  void run() {
    for (mlir::Value input : graph.getArguments())
      choices.pin(input, {});
    for (ConstantOp constant : graph.getOps<ConstantOp>())
      choices.pin(constant, constant.getType().getLayout());
    for (FusionOp fusion : graph.getOps<FusionOp>())
      describe(fusion);
    for (mlir::OpOperand &output : graph.front().getTerminator()->getOpOperands())
      exactLayouts[&output] = {};
    for (auto &[use, layout] : exactLayouts)
      choices.offer(use->get(), layout);
    choices.spreadThrough(loops);
    choose();
    insertReorders();
  }

private:
  void describe(FusionOp fusion) {
    if (reshapesOutput(fusion)) {
      exactLayouts[&fusion->getOpOperand(0)] = {};
    } else if (std::optional<Layout> layout = layoutThatSpares(fusion)) {
      choices.pin(fusion.getResult(0), {});
      choices.offer(fusion.getInputs()[0], *layout);
      sparingLayouts[&fusion->getOpOperand(0)] = *layout;
    } else {
      llvm::append_range(loops, loopsOf(fusion));
    }
    if (isSequential(fusion) || preparesLookups(fusion))
      choices.pin(fusion.getResult(0), {});
    if (Attention::endingIn(fusion.getContraction()))
      return;
    auto operandFor = [&](mlir::Value value) {
      auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
      return argument ? &fusion->getOpOperand(argument.getArgNumber()) : nullptr;
    };
    for (mlir::Operation &op : *fusion.getBody()) {
      if (auto coded = op.hasTrait<Contraction>() ? CodedWeights::of(&op) : std::nullopt) {
        for (mlir::Value table : {coded->words, coded->scales, coded->zeros})
          if (table)
            exactLayouts[operandFor(table)] = policy.weightsLayout(&op);
        for (mlir::Value blocks : {coded->inputCodes, coded->inputScales, coded->inputSums})
          if (blocks)
            exactLayouts[operandFor(blocks)] = {};
        continue;
      }
      // The weights for Winograd's method are packed already.
      if (op.hasTrait<Contraction>() && !isWinograd(&op))
        exactLayouts[operandFor(op.getOperand(1))] = policy.weightsLayout(&op);
      if (!llvm::isa<ConvOp>(op))
        continue;
      if (mlir::OpOperand *input = operandFor(op.getOperand(0)))
        describeImage(input->get());
      for (mlir::Value result : fusion.getResults())
        if (typeOf(result).getRank() == typeOf(op.getResult(0)).getRank())
          describeImage(result);
    }
  }

  /// What a convolution reads or writes may be blocked, and is what a forced layout applies to.
  void describeImage(mlir::Value image) {
    TensorType type = typeOf(image);
    auto producer = image.getDefiningOp<FusionOp>();
    if (!producer || isSequential(producer))
      return;
    int64_t lanes = policy.lanesOf(type.getElement());
    if (forced && forced->fitsRank(type.getRank()))
      choices.pin(image, *forced);
    choices.offer(image, Layout::channelsLast(type.getRank()));
    if (estimate(type.getShape()[1]) > lanes)
      choices.offer(image, Layout(identityOrder(type.getRank()), {{1, lanes}}));
    // With each pixel padded to whole vectors, none straddles a cache line, and threads that take
    // different channels share no line.
    const Dim &channels = type.getShape()[1];
    if (channels.isConstant() && channels.constant() > lanes && mod(channels, lanes) != 0)
      choices.offer(image, Layout(identityOrder(type.getRank()),
                                  {{1, ceilDiv(channels, lanes).constant() * lanes}}));
  }

  double costOf(const KernelLoop &loop, const Dim &innermost, const Access &access,
                const Layout &layout) {
    TensorType type = typeOf(access.value).withLayout(layout);
    const Dim &extent = innermost.asAtom()->lhs;
    int64_t count = policy.lanesOf(type.getElement());
    // Whole vectors stand for all, so that a tail does not hide where they lie. But the target must
    // see how far a convolution's last channel lies from its first.
    bool needsTail = loop.kind == Walk::Kind::Depth && llvm::isa<ConvOp>(loop.contraction);
    Dim vector = Dim::variable(
        "%vector", max(needsTail ? ceilDiv(extent, count) : floorDiv(extent, count), 1));
    Dim lane = Dim::variable("%lane", extent.isConstant() ? min(extent, count) : count);
    Index index = access.index;
    for (Dim &position : index)
      position = position.substitute(innermost, vector * count + lane);
    Dim offset = type.getOffset(index);
    if (offset.strideAlong(lane) == Dim(access.interleaving))
      offset = offset - lane * (access.interleaving - 1);
    return policy.costOf({loop.kind, type, offset, vector, lane, extent, loop.contraction});
  }

  struct Route {
    double cost;
    /// Set if the read is cheaper through a reorder to this layout.
    std::optional<Layout> reorder;
  };

  Route routeOf(const KernelLoop &loop, const Dim &innermost, const Access &access,
                const Layout &layout) {
    double direct = costOf(loop, innermost, access, layout);
    Layout preferred = preferredLayout(loop, innermost, access);
    bool isForced = forced && access.value.getDefiningOp() && layout == *forced;
    if (!access.use || loop.kind == Walk::Kind::Map || layout == preferred ||
        (isForced && std::isfinite(direct)))
      return {direct};
    double indirect =
        policy.costOfReorder(typeOf(access.value)) + costOf(loop, innermost, access, preferred);
    return direct <= indirect ? Route{direct} : Route{indirect, preferred};
  }

  size_t nodeOf(mlir::Value value) {
    auto [entry, isNew] = nodes.try_emplace(value);
    if (!isNew)
      return entry->second;
    Labeling::Costs costs;
    for (const Layout &layout : choices.of(value)) {
      costs.push_back(kTieBreak * static_cast<double>(costs.size()));
      for (mlir::OpOperand &use : value.getUses())
        for (const UseLayouts *layouts : {&exactLayouts, &sparingLayouts})
          if (const auto *wanted = layouts->find(&use);
              wanted != layouts->end() && !wanted->second.storesLike(layout, shapeOf(value)))
            costs.back() += policy.costOfReorder(typeOf(value));
    }
    return entry->second = labeling.addNode(costs);
  }

  void choose() {
    std::vector<size_t> loopNodes;
    for (const KernelLoop &loop : loops) {
      loopNodes.push_back(labeling.addNode(Labeling::Costs(loop.innermostChoices.size())));
      for (const Access &access : loop.accesses) {
        if (loop.innermostChoices.size() == 1 && choices.of(access.value).size() == 1)
          continue;
        std::vector<Labeling::Costs> costs;
        for (const Dim &innermost : loop.innermostChoices) {
          costs.emplace_back();
          for (const Layout &layout : choices.of(access.value))
            costs.back().push_back(routeOf(loop, innermost, access, layout).cost);
        }
        labeling.addEdge(loopNodes.back(), nodeOf(access.value), costs);
      }
    }
    for (FusionOp fusion : graph.getOps<FusionOp>())
      for (mlir::Value result : fusion.getResults())
        nodeOf(result);
    std::vector<size_t> labels = labeling.solve();
    for (auto [value, node] : nodes)
      value.setType(typeOf(value).withLayout(choices.of(value)[labels[node]]));
    for (auto [loop, node] : llvm::zip(loops, loopNodes))
      for (const Access &access : loop.accesses)
        if (access.use && loop.kind != Walk::Kind::Map)
          if (Route route = routeOf(loop, loop.innermostChoices[labels[node]], access,
                                    typeOf(access.value).getLayout());
              route.reorder)
            exactLayouts.insert({access.use, *route.reorder});
  }

  mlir::Value createReorder(mlir::Operation *reader, mlir::Value value, TensorType type) {
    mlir::OpBuilder builder(reader);
    auto fusion = llvm::dyn_cast<FusionOp>(reader);
    mlir::Operation *cause = fusion ? fusion.getContraction() : nullptr;
    auto reorder =
        ReorderOp::create(builder, cause ? cause->getLoc() : value.getLoc(), type, value);
    if (value.getDefiningOp<ConstantOp>())
      return reorder;
    FusionOp kernel = createFusion(builder, reorder.getOperation());
    explainBoundary(kernel, fusion ? "It converts a layout that its reader would be slower in."
                                   : "It is an output of the model.");
    reorder.erase();
    return kernel.getResult(0);
  }

  void insertReorders() {
    llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, mlir::Value> reordered;
    for (mlir::Operation *op : snapshot(graph)) {
      auto fusion = llvm::dyn_cast<FusionOp>(op);
      for (mlir::OpOperand &use : op->getOpOperands()) {
        TensorType type = typeOf(use.get());
        auto *exact = exactLayouts.find(&use);
        // An output's type must say row-major, even where another layout stores it alike.
        if (exact != exactLayouts.end() &&
            (fusion ? !exact->second.storesLike(type.getLayout(), type.getShape())
                    : exact->second != type.getLayout())) {
          type = type.withLayout(exact->second);
          mlir::Value copy = fusion ? reordered.lookup({use.get(), type}) : nullptr;
          if (!copy)
            copy = reordered[{use.get(), type}] = createReorder(op, use.get(), type);
          use.set(copy);
        }
        if (fusion)
          fusion.getBody()->getArgument(use.getOperandNumber()).setType(type);
      }
    }
  }

  mlir::func::FuncOp graph;
  const TargetPolicy &policy;
  std::optional<Layout> forced;

  std::vector<KernelLoop> loops;
  LayoutChoices choices;
  using UseLayouts = llvm::MapVector<mlir::OpOperand *, Layout>;
  /// Any other layout costs a reorder: one to insert, or for the second kind the reader itself.
  UseLayouts exactLayouts, sparingLayouts;
  Labeling labeling;
  llvm::MapVector<mlir::Value, size_t> nodes;
};

} // namespace

void assignLayouts(mlir::func::FuncOp graph, const TargetPolicy &policy,
                   const std::optional<Layout> &forced) {
  Assigner(graph, policy, forced).run();
}

} // namespace opweave
