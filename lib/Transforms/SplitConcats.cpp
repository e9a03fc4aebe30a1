// Prepares concats to cost nothing. Where a contraction makes a piece anyway, every piece and the
// whole get a kernel of their own. Memory planning can then put the pieces inside the whole.
// A concat of very many pieces first becomes a tree of smaller ones.
#include "Utilities.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;

/// LLVM's time grows faster than a kernel does.
constexpr size_t kMaxPieces = 64;

/// Whether a reshape is all that follows, as in a channel shuffle. The pieces are then not runs.
bool isOnlyReshaped(mlir::Operation *op) {
  mlir::Operation *user = op->hasOneUse() ? *op->user_begin() : nullptr;
  return llvm::isa_and_present<TransposeOp>(user) ? isOnlyReshaped(user)
                                                  : llvm::isa_and_present<ReshapeOp>(user);
}

mlir::Value barrierAfter(mlir::Value value, mlir::OpBuilder &builder) {
  return ReorderOp::create(builder, value.getLoc(), value.getType(), value);
}

/// Makes all users read `value` from memory.
void isolate(mlir::Value value) {
  mlir::OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  mlir::Value barrier = barrierAfter(value, builder);
  value.replaceAllUsesExcept(barrier, barrier.getDefiningOp());
}

/// concat(a, b, c, d) -> concat(concat(a, b), concat(c, d)), with the inner ones in memory
void joinInRuns(ConcatOp concat) {
  mlir::OpBuilder builder(concat);
  ops::Graph graph(builder, concat.getLoc());
  while (concat.getInputs().size() > kMaxPieces) {
    llvm::SmallVector<mlir::Value> runs;
    for (mlir::ValueRange rest = concat.getInputs(); !rest.empty();) {
      mlir::ValueRange run = rest.take_front(kMaxPieces);
      rest = rest.drop_front(run.size());
      runs.push_back(
          run.size() == 1
              ? run[0]
              : barrierAfter(
                    graph.create<ConcatOp>(concat.getType(), run, concat.getAxis()).value(),
                    builder));
    }
    concat.getInputsMutable().assign(runs);
  }
}

} // namespace

void splitConcats(mlir::func::FuncOp graph) {
  for (ConcatOp concat : graph.getOps<ConcatOp>())
    joinInRuns(concat);
  Descendants descendants;
  std::vector<ConcatOp> concats;
  for (mlir::Operation &op : graph.front()) {
    descendants.visit(&op);
    auto concat = llvm::dyn_cast<ConcatOp>(op);
    if (concat && !isOutput(concat) && !isOnlyReshaped(concat) &&
        concat.getType().getShape()[concat.getAxis()].isConstant() &&
        llvm::any_of(concat.getInputs(), [&](mlir::Value x) { return descendants.contains(x); }))
      concats.push_back(concat);
  }
  for (ConcatOp concat : concats) {
    mlir::OpBuilder builder(concat);
    llvm::DenseSet<mlir::Value> seen;
    for (mlir::OpOperand &piece : concat->getOpOperands()) {
      mlir::Operation *source = piece.get().getDefiningOp();
      if (!source || llvm::isa<ConstantOp, BroadcastOp>(source) || isOutput(piece.get()) ||
          seen.contains(piece.get()))
        piece.set(barrierAfter(piece.get(), builder));
      else if (!llvm::isa<ReorderOp, FusionOp>(source))
        isolate(piece.get());
      seen.insert(piece.get());
    }
    isolate(concat);
  }
}

} // namespace opweave
