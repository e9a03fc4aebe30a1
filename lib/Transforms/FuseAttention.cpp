// Makes one kernel of each attention, so that its scores never reach memory.
//
// The kernel takes both matmuls, all between them, and the views and cheap ops that lead to them.
// It reads keys where they lie, so a factor on those moves to the queries.
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;
using OpSet = llvm::SetVector<mlir::Operation *>;

/// Bounds the depth of a kernel, and of the walks here.
constexpr int64_t kMaxDepth = 128;

/// Adds the ops from `scoring` to `value`, and tells whether there are any. Any that lie too deep
/// are left out, and then count as other readers.
bool collectBetween(MatmulOp scoring, mlir::Value value, OpSet &between,
                    llvm::DenseSet<mlir::Operation *> &seen, int64_t depth = 0) {
  mlir::Operation *op = value.getDefiningOp();
  if (!op || depth > kMaxDepth || op->isBeforeInBlock(scoring) || !seen.insert(op).second)
    return between.contains(op);
  bool depends = op == scoring;
  for (mlir::Value operand : op->getOperands())
    depends |= collectBetween(scoring, operand, between, seen, depth + 1);
  return depends && between.insert(op);
}

/// The ops between the matmuls, unless another needs one of their values, or one is not part of
/// the pattern.
std::optional<OpSet> coreOf(const Attention &attention) {
  OpSet core;
  llvm::DenseSet<mlir::Operation *> seen;
  collectBetween(attention.scoring, attention.mixing->getOperand(0), core, seen);
  for (mlir::Operation *op : core) {
    if (op != attention.scoring && !isView(op) && !llvm::isa<ElementwiseOp, ReduceOp>(op))
      return std::nullopt;
    for (mlir::OpOperand &use : op->getUses())
      if (use.getOwner() == attention.mixing ? use.getOperandNumber() != 0
                                             : !core.contains(use.getOwner()))
        return std::nullopt;
  }
  if (llvm::count_if(core, llvm::IsaPred<ReduceOp>) != 2)
    return std::nullopt;
  core.insert(attention.mixing);
  return core;
}

/// The operand of `op` that is not one number, if `op` scales by such a number.
mlir::OpOperand *scaledOperand(mlir::Operation *op) {
  auto scaling = llvm::dyn_cast_if_present<ElementwiseOp>(op);
  auto isNumber = [&](size_t i) {
    return product(shapeOf(beforeBroadcast(op->getOperand(i)))) == 1;
  };
  if (!scaling || !scaling->hasOneUse())
    return nullptr;
  if (scaling.getFunction() == Function::Mul && isNumber(0))
    return &op->getOpOperand(1);
  bool scales = scaling.getFunction() == Function::Mul || scaling.getFunction() == Function::Div;
  return scales && isNumber(1) ? &op->getOpOperand(0) : nullptr;
}

/// q x view(k * s) -> (q * s) x view(k)
void moveScaleToQueries(MatmulOp scoring) {
  mlir::Operation *op = scoring.getWeights().getDefiningOp();
  while (isView(op) && op->hasOneUse())
    op = op->getOperand(0).getDefiningOp();
  mlir::OpOperand *keys = scaledOperand(op);
  if (!keys || !llvm::all_of(op->getUsers(), [&](mlir::Operation *user) {
        return user == scoring || isView(user);
      }))
    return;
  mlir::OpBuilder builder(scoring);
  ops::Graph graph(builder, op->getLoc());
  ops::Tensor factor(graph, beforeBroadcast(op->getOperand(1 - keys->getOperandNumber())));
  scoring.getInputMutable().assign(
      ops::elementwise(llvm::cast<ElementwiseOp>(op).getFunction(),
                       {{graph, scoring.getInput()}, ops::reshape(factor, {})})
          .value());
  op->getResult(0).replaceAllUsesWith(keys->get());
  op->erase();
}

/// Adds `op`, after what leads to it and costs nothing to compute in the kernel.
void collect(mlir::Operation *op, const OpSet &core, bool takesScales, OpSet &members,
             int64_t depth = 0) {
  for (mlir::OpOperand &operand : op->getOpOperands()) {
    mlir::Operation *source = operand.get().getDefiningOp();
    bool mayScale = op->hasTrait<Contraction>() ? operand.getOperandNumber() == 0 : takesScales;
    if (source && !members.contains(source) &&
        (core.contains(source) ||
         (depth < kMaxDepth && ((isView(source) && !llvm::isa<ReorderOp>(source)) ||
                                (mayScale && scaledOperand(source)))) ||
         (llvm::isa<ConstantOp>(source) && product(shapeOf(operand.get())) == 1)))
      collect(source, core, mayScale && (isView(source) || !core.contains(source)), members,
              depth + 1);
  }
  members.insert(op);
}

} // namespace

void fuseAttention(mlir::func::FuncOp graph, const TargetPolicy &policy) {
  for (MatmulOp mixing : llvm::to_vector(graph.getOps<MatmulOp>())) {
    std::optional<Attention> attention = Attention::endingIn(mixing);
    std::optional<OpSet> core =
        attention && policy.paysToTile(*attention) ? coreOf(*attention) : std::nullopt;
    if (!core)
      continue;
    moveScaleToQueries(attention->scoring);
    OpSet members;
    collect(mixing, *core, false, members);
    mlir::OpBuilder builder(mixing);
    FusionOp fusion = createFusion(builder, members.getArrayRef());
    explainBoundary(fusion, "It is an attention, which has a kernel of its own.");
    mixing->replaceAllUsesWith(fusion);
  }
  eraseUnused(graph);
}

} // namespace opweave
