// Chooses a layout for each value between kernels, in graph order.
//
// 1. The model's inputs are row-major, and convolutions write channels-last.
// 2. Another kernel writes what its readers need: row-major for an output, packed weights, or
//    channels-last.
// 3. Otherwise it keeps innermost the axis that it computes or reads along.
// 4. A reader that still lacks its layout gets a reorder, which folds if it is of a constant.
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

/// Whether `use` takes the value out of the model, at most reshaped.
bool leavesModel(mlir::OpOperand &use) {
  auto fusion = llvm::dyn_cast<FusionOp>(use.getOwner());
  auto reshape = fusion ? fusion.getRoot().getDefiningOp<ReshapeOp>() : nullptr;
  return !fusion ||
         (reshape && !reshape.getInput().getDefiningOp() && isOutput(fusion.getResult(0)));
}

Layout chooseLayout(FusionOp fusion, const LayoutPolicy &policy) {
  mlir::Operation *contraction = fusion.getContraction();
  // A convolution writes any other layout element by element, so a reorder after it is quicker.
  if (llvm::isa_and_present<ConvOp>(contraction))
    return Layout::channelsLast(fusion.getType().getRank());
  if (llvm::any_of(fusion->getUses(), leavesModel) ||
      fusion.getRoot().getDefiningOp()->hasTrait<Sequential>())
    return {};
  // Only contractions read packed weights well.
  for (mlir::OpOperand &use : fusion->getUses())
    if (std::optional<Layout> needed = neededLayout(use, policy))
      if (needed->blocks().empty() || fusion->hasOneUse())
        return *needed;
  return contraction ? matmulLayout(fusion) : layoutOfLargestInput(fusion);
}

mlir::Value createReorder(mlir::Operation *reader, mlir::Value value, TensorType type) {
  mlir::OpBuilder builder(reader);
  auto fusion = llvm::dyn_cast<FusionOp>(reader);
  mlir::Operation *cause = fusion ? fusion.getContraction() : nullptr;
  auto reorder = ReorderOp::create(builder, cause ? cause->getLoc() : value.getLoc(), type, value);
  if (value.getDefiningOp<ConstantOp>())
    return reorder;
  FusionOp kernel = createFusion(builder, reorder.getOperation());
  reorder.erase();
  return kernel.getResult(0);
}

} // namespace

void assignLayouts(mlir::func::FuncOp graph, const LayoutPolicy &policy) {
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, mlir::Value> reordered;
  for (mlir::Operation *op : snapshot(graph)) {
    auto fusion = llvm::dyn_cast<FusionOp>(op);
    if (!fusion && !llvm::isa<mlir::func::ReturnOp>(op))
      continue;
    for (mlir::OpOperand &use : op->getOpOperands()) {
      TensorType type = typeOf(use.get());
      std::optional<Layout> needed = leavesModel(use) ? Layout() : neededLayout(use, policy);
      // An output's type must say row-major, even where another layout stores it alike.
      if (needed && (fusion ? !needed->storesLike(type.getLayout(), type.getShape())
                            : *needed != type.getLayout())) {
        type = type.withLayout(*needed);
        mlir::Value copy = fusion ? reordered.lookup({use.get(), type}) : nullptr;
        if (!copy)
          copy = reordered[{use.get(), type}] = createReorder(op, use.get(), type);
        use.set(copy);
      }
      if (fusion)
        fusion.getBody()->getArgument(use.getOperandNumber()).setType(type);
    }
    if (fusion)
      fusion.getResult(0).setType(fusion.getType().withLayout(chooseLayout(fusion, policy)));
  }
}

} // namespace opweave
