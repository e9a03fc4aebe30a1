// Chooses a layout for each value between kernels, in graph order.
//
// 1. The model's inputs and outputs are row-major.
// 2. A kernel writes what the contractions that read it need: packed weights, or channels-last.
// 3. Otherwise it keeps innermost the axis that it computes or reads along.
// 4. A contraction that still lacks its layout gets a reorder, which folds if it is of a constant.
#include "Utilities.h"

namespace opweave {
namespace {

using namespace weave;

std::optional<Layout> neededLayout(mlir::OpOperand &use, const LayoutPolicy &policy) {
  auto fusion = llvm::dyn_cast<FusionOp>(use.getOwner());
  mlir::Operation *contraction = fusion ? fusion.getContraction() : nullptr;
  if (!contraction)
    return std::nullopt;
  mlir::Value argument = fusion.getBody()->getArgument(use.getOperandNumber());
  if (argument == contraction->getOperand(1))
    return policy.weightsLayout(contraction);
  auto conv = llvm::dyn_cast<ConvOp>(contraction);
  if (conv && argument == conv.getInput() && policy.needsChannelsLast(conv))
    return Layout::channelsLast(typeOf(argument).getRank());
  return std::nullopt;
}

/// A matrix product writes whole rows, so it can absorb a transpose that keeps them whole.
Layout matmulLayout(FusionOp fusion) {
  if (!fusion->hasOneUse())
    return {};
  mlir::OpOperand &use = *fusion->use_begin();
  mlir::Value argument =
      llvm::cast<FusionOp>(use.getOwner()).getBody()->getArgument(use.getOperandNumber());
  auto transpose =
      argument.hasOneUse() ? llvm::dyn_cast<TransposeOp>(*argument.user_begin()) : nullptr;
  if (!transpose || transpose.getPermutation().back() != fusion.getType().getRank() - 1)
    return {};
  return Layout(transpose.getPermutation().vec());
}

Layout layoutOfLargestInput(FusionOp fusion) {
  VariableSource variables;
  Index index = variables.next(fusion.getType().getShape());
  std::optional<Read> largest = largestInputRead(fusion.getRoot(), index, variables);
  if (!largest || typeOf(largest->value).getLayout().isRowMajor())
    return {};
  Dim offset = typeOf(largest->value).getOffset(largest->index);
  std::vector<int64_t> order = identityOrder(std::ssize(index));
  auto innermost =
      llvm::find_if(order, [&](int64_t axis) { return offset.strideAlong(index[axis]) == Dim(1); });
  if (innermost != order.end())
    std::rotate(innermost, innermost + 1, order.end());
  return Layout(order);
}

Layout chooseLayout(FusionOp fusion, const LayoutPolicy &policy) {
  if (isOutput(fusion) || fusion.getRoot().getDefiningOp()->hasTrait<Sequential>())
    return {};
  // Only contractions read packed weights well.
  for (mlir::OpOperand &use : fusion->getUses())
    if (std::optional<Layout> needed = neededLayout(use, policy))
      if (needed->blocks().empty() || fusion->hasOneUse())
        return *needed;
  mlir::Operation *contraction = fusion.getContraction();
  if (!contraction)
    return layoutOfLargestInput(fusion);
  return llvm::isa<ConvOp>(contraction) ? Layout::channelsLast(fusion.getType().getRank())
                                        : matmulLayout(fusion);
}

mlir::Value createReorder(FusionOp reader, mlir::Value value, TensorType type) {
  mlir::OpBuilder builder(reader);
  auto reorder = ReorderOp::create(builder, reader.getContraction()->getLoc(), type, value);
  if (value.getDefiningOp<ConstantOp>())
    return reorder;
  FusionOp kernel = createFusion(builder, reorder.getOperation());
  reorder.erase();
  return kernel;
}

} // namespace

void assignLayouts(mlir::func::FuncOp graph, const LayoutPolicy &policy) {
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, mlir::Value> reordered;
  for (FusionOp fusion : graph.getOps<FusionOp>()) {
    for (mlir::OpOperand &use : fusion->getOpOperands()) {
      TensorType type = typeOf(use.get());
      std::optional<Layout> needed = neededLayout(use, policy);
      if (needed && !needed->storesLike(type.getLayout(), type.getShape())) {
        type = type.withLayout(*needed);
        mlir::Value &copy = reordered[{use.get(), type}];
        copy = copy ? copy : createReorder(fusion, use.get(), type);
        use.set(copy);
      }
      fusion.getBody()->getArgument(use.getOperandNumber()).setType(type);
    }
    fusion.getResult().setType(fusion.getType().withLayout(chooseLayout(fusion, policy)));
  }
}

} // namespace opweave
