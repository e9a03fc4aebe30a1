#include "KernelLoops.h"

#include "opweave/Dialect/KernelForms.h"

namespace opweave {
namespace {

using namespace weave;

class LoopFinder {
public:
  explicit LoopFinder(FusionOp fusion) : fusion(fusion) {}

  std::vector<KernelLoop> find() {
    mlir::Operation *contraction = fusion.getContraction(), *feeder = feederOf(fusion);
    if (!contraction) {
      addRows();
      return loops;
    }
    addStores(add(Walk::Kind::Lanes, contraction->getResult(0), channelAxisOf(contraction)));
    if (std::optional<Attention> attention = Attention::endingIn(contraction)) {
      addAlong(attention->scoring.getInput(), -1);
      addAlong(attention->scoring.getWeights(), -2);
      addAlong(attention->mixing.getWeights(), -1);
      return loops;
    }
    addInput(contraction);
    if (feeder)
      addInput(feeder);
    return loops;
  }

private:
  KernelLoop &add(Walk::Kind kind, mlir::Value value, size_t innermost) {
    Index index = variables.next(shapeOf(value));
    return loops.emplace_back(KernelLoop{kind, index, {index[innermost]}});
  }

  KernelLoop &addAlong(mlir::Value value, int64_t axis, Walk::Kind kind = Walk::Kind::Lanes) {
    KernelLoop &loop = add(kind, value, axis < 0 ? axis + typeOf(value).getRank() : axis);
    addReads(loop, value);
    return loop;
  }

  void addReads(KernelLoop &loop, mlir::Value value) {
    for (Read &read : traceReads(value, loop.variables, variables))
      if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(read.value))
        if (mlir::OpOperand &use = fusion->getOpOperand(argument.getArgNumber());
            loop.kind == Walk::Kind::Depth || !use.get().getDefiningOp<ConstantOp>())
          loop.accesses.push_back({use.get(), &use, std::move(read.index)});
  }

  void addStores(KernelLoop &loop) {
    std::vector<Store> stores = storesAt(fusion, loop.variables);
    for (const Store &store : stores) {
      addReads(loop, store.value);
      int64_t count = llvm::count_if(stores, [&](auto &s) { return s.result == store.result; });
      loop.accesses.push_back({fusion.getResult(store.result), nullptr, store.index, count});
    }
  }

  void addInput(mlir::Operation *contraction) {
    auto conv = llvm::dyn_cast<ConvOp>(contraction);
    if (isWinograd(contraction)) {
      addAlong(conv.getInput(), isStrided(conv) ? -1 : 1);
      return;
    }
    bool isStaged = hasStagedInput(contraction), hasLanes = isDepthwise(contraction);
    KernelLoop &loop = addAlong(contraction->getOperand(0), channelAxisOf(contraction),
                                isStaged || hasLanes ? Walk::Kind::Lanes : Walk::Kind::Depth);
    loop.contraction = contraction;
    if (isStaged && conv && !hasLanes && !isPointwise(conv))
      loop.innermostChoices.push_back(loop.variables.back());
  }

  void addRows() {
    Index index = variables.next(fusion.getType().getShape());
    bool isMap = fusion.getOps<ReduceOp>().empty();
    KernelLoop &loop =
        loops.emplace_back(KernelLoop{isMap ? Walk::Kind::Map : Walk::Kind::Lanes, index});
    addStores(loop);
    std::ranges::copy_if(llvm::reverse(index), std::back_inserter(loop.innermostChoices),
                         [](const Dim &position) { return position != 0; });
    // Lanes can also run along an axis that is reduced away.
    for (const Access &access : loop.accesses)
      if (estimate(product(shapeOf(access.value))) > estimate(product(shapeOf(fusion.getRoot()))))
        for (const Dim &position : access.index)
          if (position.asAtom() && !position.isSymbol() && position.asAtom()->isLeaf() &&
              !llvm::is_contained(loop.innermostChoices, position))
            loop.innermostChoices.push_back(position);
  }

  FusionOp fusion;
  VariableSource variables;
  std::vector<KernelLoop> loops;
};

} // namespace

std::vector<KernelLoop> loopsOf(FusionOp fusion) {
  std::vector<KernelLoop> loops = LoopFinder(fusion).find();
  std::erase_if(loops, [](const KernelLoop &loop) {
    return loop.accesses.empty() || isConstant(loop.innermostChoices);
  });
  for (KernelLoop &loop : loops)
    std::erase(loop.innermostChoices, Dim(0));
  return loops;
}

} // namespace opweave
