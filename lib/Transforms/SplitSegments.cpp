// Moves all tensor ops into segments, so that the other passes never see control flow.
//
// 1. Before each measure, if, loop and terminator, a segment computes what that op needs.
// 2. Everything else waits for a later segment, where it can fuse with its readers.
// 3. Views, and what follows from constants and sizes, are copied into each segment that reads
// them.
// 4. Each operand of a loop or a terminator gets a result of its own, which may be overwritten.
#include "Utilities.h"
#include "opweave/Interpreter/Interpreter.h"

#include "mlir/IR/IRMapping.h"

namespace opweave {
namespace {

using namespace weave;
using mlir::Operation;
using mlir::Value;

bool runsOnHost(Operation &op) {
  return !llvm::isa<TensorOp, FusionOp, RequireOp, LetOp, SegmentOp>(op);
}

class Splitter {
public:
  explicit Splitter(mlir::func::FuncOp graph) {
    graph.walk<mlir::WalkOrder::PreOrder>([&](Operation *op) {
      order.try_emplace(op, order.size());
      if (llvm::isa<TensorOp>(op) &&
          (isStatic(op) || !typeOf(op->getResult(0)).getElement().isFloat()) &&
          llvm::all_of(op->getOperands(),
                       [&](Value each) { return inputFree.contains(each.getDefiningOp()); }))
        inputFree.insert(op);
    });
  }

  void split(mlir::Block &block) {
    std::vector<Operation *> checks, moved;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (!runsOnHost(op)) {
        moved.push_back(&op);
        if (llvm::isa<RequireOp>(op))
          checks.push_back(&op);
        continue;
      }
      computeFor(&op, checks);
      for (mlir::Region &region : op.getRegions())
        split(region.front());
    }
    for (Operation *op : llvm::reverse(moved))
      op->erase();
  }

private:
  bool isCopied(Operation *op) const {
    return inputFree.contains(op) || (isView(op) && !llvm::isa<ReorderOp>(op));
  }

  /// The op that has yet to compute `value`, or null if that is in memory.
  Operation *pendingSource(Value value) const {
    Operation *op = value.getDefiningOp();
    return llvm::isa_and_present<TensorOp>(op) && !stored.contains(value) ? op : nullptr;
  }

  /// What the regions of `user` read from outside, looking through the ops that they will copy.
  std::vector<Value> capturesOf(Operation *user) const {
    std::vector<Value> pending, captures;
    user->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (inner != user && !user->isAncestor(operand.getParentBlock()->getParentOp()))
          pending.push_back(operand);
    });
    llvm::DenseSet<Operation *> seen;
    while (!pending.empty()) {
      Operation *op = pendingSource(pending.back());
      pending.pop_back();
      if (op && seen.insert(op).second) {
        if (isCopied(op))
          llvm::append_range(pending, op->getOperands());
        else
          captures.push_back(op->getResult(0));
      }
    }
    return captures;
  }

  /// The pending ops that lead to `roots`, in order.
  std::vector<Operation *> sliceOf(std::vector<Value> roots) const {
    llvm::SetVector<Operation *> found;
    while (!roots.empty()) {
      Operation *op = pendingSource(roots.back());
      roots.pop_back();
      if (op && found.insert(op))
        llvm::append_range(roots, op->getOperands());
    }
    return {found.begin(), found.end()};
  }

  /// The results of `ops` that later segments will read, apart from the operands of `user`.
  std::vector<Value> neededLater(llvm::ArrayRef<Operation *> ops, Operation *user) const {
    llvm::DenseSet<Operation *> members(llvm::from_range, ops), copiedAgain;
    std::vector<Value> needed;
    for (Operation *op : llvm::reverse(ops)) {
      if (llvm::none_of(op->getUsers(), [&](Operation *reader) {
            return members.contains(reader) ? copiedAgain.contains(reader) : reader != user;
          }))
        continue;
      if (isCopied(op))
        copiedAgain.insert(op);
      else
        needed.push_back(op->getResult(0));
    }
    return needed;
  }

  void computeFor(Operation *user, std::vector<Operation *> &checks) {
    bool overwrites = llvm::isa<LoopOp>(user) || user->hasTrait<mlir::OpTrait::IsTerminator>();
    std::vector<mlir::OpOperand *> uses;
    std::vector<Value> results;
    for (mlir::OpOperand &use : user->getOpOperands()) {
      if (overwrites || pendingSource(use.get())) {
        uses.push_back(&use);
        results.push_back(use.get());
      } else {
        use.set(stored.lookupOrDefault(use.get()));
      }
    }
    std::vector<Value> roots = capturesOf(user);
    llvm::append_range(roots, results);
    // Reading an element is safe whatever the sizes are, so the checks can wait.
    if (roots.empty() && (checks.empty() || llvm::isa<MeasureOp>(user)))
      return;

    std::vector<Operation *> ops = sliceOf(roots);
    llvm::append_range(ops, std::exchange(checks, {}));
    std::ranges::sort(ops, {}, [&](Operation *op) { return order.at(op); });
    size_t firstShared = overwrites ? results.size() : 0;
    for (Value value : neededLater(ops, user))
      if (!llvm::is_contained(llvm::drop_begin(results, firstShared), value))
        results.push_back(value);

    SegmentOp segment = createSegment(user, ops, results);
    for (auto [use, result] : llvm::zip(uses, segment.getResults()))
      use->set(result);
    for (size_t i = firstShared; i < results.size(); ++i)
      if (results[i].getParentBlock() == user->getBlock())
        stored.map(results[i], segment.getResult(i));
  }

  SegmentOp createSegment(Operation *next, llvm::ArrayRef<Operation *> ops,
                          mlir::ValueRange results) const {
    mlir::OpBuilder builder(next);
    mlir::Location location = builder.getUnknownLoc();
    auto body = std::make_unique<mlir::Block>();
    mlir::IRMapping mapping;
    llvm::SmallVector<Value> inputs;
    auto inside = [&](Value value) {
      if (!mapping.contains(value)) {
        inputs.push_back(stored.lookupOrDefault(value));
        mapping.map(value, body->addArgument(value.getType(), value.getLoc()));
      }
      return mapping.lookup(value);
    };
    mlir::OpBuilder inner(builder.getContext());
    inner.setInsertionPointToEnd(body.get());
    for (Operation *op : ops) {
      llvm::for_each(op->getOperands(), inside);
      inner.clone(*op, mapping);
    }
    mlir::func::ReturnOp::create(inner, location, llvm::map_to_vector(results, inside));

    auto segment = SegmentOp::create(builder, location, results.getTypes(), inputs);
    builder.createBlock(&segment.getRegion());
    mlir::func::FuncOp::create(
        builder, location, "segment",
        builder.getFunctionType(body->getArgumentTypes(), results.getTypes()))
        .getBody()
        .push_back(body.release());
    return segment;
  }

  llvm::DenseMap<Operation *, size_t> order;
  llvm::DenseSet<Operation *> inputFree;
  /// The segments' results.
  mlir::IRMapping stored;
};

} // namespace

void splitSegments(mlir::func::FuncOp graph) {
  if (wholeGraphOf(graph) != graph || llvm::none_of(graph.front().without_terminator(), runsOnHost))
    return;
  eraseUnused(graph);
  Splitter(graph).split(graph.front());
}

} // namespace opweave
