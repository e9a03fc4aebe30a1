#include "opweave/Dialect/KernelForms.h"

namespace opweave::weave {

llvm::SmallVector<mlir::Value> buffersOf(FusionOp fusion) {
  llvm::SmallVector<mlir::Value> values(fusion.getInputs());
  llvm::append_range(values, fusion.getResults());
  return values;
}

std::optional<Dim> workspaceOffsetOf(mlir::Value value) {
  auto fusion = value.getDefiningOp<FusionOp>();
  std::optional<Shape> offsets = fusion ? fusion.getOffsets() : std::nullopt;
  Dim offset = offsets ? offsets->at(llvm::cast<mlir::OpResult>(value).getResultNumber()) : -1;
  return offset == -1 ? std::nullopt : std::optional(offset);
}

Skeleton skeletonOf(FusionOp fusion) {
  mlir::Operation *contraction = fusion.getContraction();
  if (Attention::endingIn(contraction))
    return Skeleton::Attention;
  if (contraction)
    return isDepthwise(contraction) ? Skeleton::Depthwise : Skeleton::Product;
  return isSequential(fusion) ? Skeleton::Sequential : Skeleton::Rows;
}

bool isSequential(FusionOp fusion) {
  mlir::Operation *root = fusion.getRoot().getDefiningOp();
  return root && root->hasTrait<Sequential>();
}

bool isDepthwise(mlir::Operation *contraction) {
  auto conv = llvm::dyn_cast<ConvOp>(contraction);
  return conv && conv.isDepthwise();
}

int64_t channelAxisOf(mlir::Operation *contraction) {
  return llvm::isa<ConvOp>(contraction) ? 1 : typeOf(contraction->getResult(0)).getRank() - 1;
}

bool isPointwise(ConvOp conv) {
  return product(std::span(shapeOf(conv.getWeights())).subspan(3)) == 1 && !conv.isPadded() &&
         !isStrided(conv);
}

bool isStrided(ConvOp conv) {
  return llvm::any_of(conv.getStrides(), [](int64_t stride) { return stride > 1; });
}

bool hasStagedInput(mlir::Operation *contraction) {
  mlir::Operation *source = contraction->getOperand(0).getDefiningOp();
  while (isView(source))
    source = source->getOperand(0).getDefiningOp();
  return source && llvm::isa<FusionOp>(contraction->getParentOp());
}

mlir::Operation *feederOf(FusionOp fusion) {
  for (mlir::Operation &op : *fusion.getBody())
    if (op.hasTrait<Contraction>())
      return &op == fusion.getContraction() ? nullptr : &op;
  return nullptr;
}

std::vector<Store> storesOfPieces(mlir::Value root, const Shape &shape, const Index &index) {
  mlir::Operation *op = root.getDefiningOp();
  std::vector<Store> stores;
  if (auto concat = llvm::dyn_cast_if_present<ConcatOp>(op)) {
    Index position = index;
    for (mlir::Value piece : concat.getInputs()) {
      if (shapeOf(piece) != shape)
        return {};
      stores.push_back({0, piece, position});
      position[concat.getAxis()] = position[concat.getAxis()] + shape[concat.getAxis()];
    }
  } else if (llvm::isa_and_present<ReshapeOp, TransposeOp, ReorderOp>(op)) {
    stores = storesOfPieces(op->getOperand(0), shape, index);
    for (Store &store : stores)
      if (auto transpose = llvm::dyn_cast<TransposeOp>(op))
        store.index = permute(store.index, transpose.getPermutation());
      else
        store.index = indexBeforeReshape(store.index, shapeOf(root), shapeOf(op->getOperand(0)));
  }
  return stores;
}

std::vector<Store> storesAt(FusionOp fusion, const Index &index) {
  mlir::Operation *contraction = fusion.getContraction();
  std::vector<Store> stores;
  for (auto [result, root] : llvm::enumerate(fusion.getRoots())) {
    const Shape &shape = shapeOf(contraction ? contraction->getResult(0) : root);
    std::vector<Store> some = shapeOf(root) == shape ? std::vector<Store>{{0, root, index}}
                                                     : storesOfPieces(root, shape, index);
    // The sums of a depthwise convolution's lines.
    if (contraction && root.getDefiningOp<ReduceOp>()) {
      some = {{0, root, index}};
      some[0].index.back() = 0;
    }
    for (Store &store : some)
      stores.push_back({static_cast<unsigned>(result), store.value, std::move(store.index)});
  }
  return stores;
}

} // namespace opweave::weave
