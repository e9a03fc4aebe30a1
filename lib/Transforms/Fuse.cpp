// Groups ops into kernels, from the outputs back to the inputs.
//
// 1. An op that must reach memory is the root of a group, and has a variable for each axis.
// 2. Each op tells its operands the indices at which its groups read them.
// 3. An operand joins those groups if that repeats no real work; otherwise it is a new root.
//
// So a group has at most one contraction with its epilogue, or any number of reductions over the
// same rows. A view costs nothing, and is copied into every group that reads it. So are
// the few ops that dequantize, so that it is the bytes that go to memory.
#include "Quantized.h"
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"

#include <deque>
#include <set>

namespace opweave {
namespace {

using namespace weave;

// These too bound the size of a kernel.
constexpr size_t kMaxReadsOfOneValue = 6;
constexpr size_t kMaxIndexText = 1000;
/// In a shorter row, finding it costs more than reading it.
constexpr int64_t kMinRowLength = 16;

struct Group {
  /// The root first.
  std::vector<mlir::Operation *> ops;
  Shape shape;
  Index index;
  /// Whether a contraction or a sequential op dictates its loops.
  bool hasAnchor = false;
  /// Whether that is a depthwise convolution, which can dequantize as it loads.
  bool isDepthwise = false;
  /// The contraction whose quantized result it computes.
  mlir::Operation *claimed = nullptr;
  /// The root's axes that its reductions keep.
  std::optional<std::set<size_t>> rowAxes;
  /// The index at which its contraction reads.
  Index inputIndex;
  const char *boundary;
};

struct Use {
  enum class Access : uint8_t {
    Once,
    /// Each element may be read many times, as through a broadcast.
    Repeated,
    /// Must resolve to an address.
    View,
    /// The same, with even steps along each axis, and the channels still next to each other.
    LinearView,
    /// Must be in memory as it is.
    Memory
  };
  Group *group;
  Index index;
  Access access;
};
using enum Use::Access;

/// The root's axes that `use` indexes `shape` with, if it does so plainly and wholly.
std::optional<std::set<size_t>> rowAxesOf(const Use &use, const Shape &shape) {
  std::set<size_t> axes;
  for (auto [position, size] : llvm::zip(use.index, shape)) {
    if (position == 0 && size == 1)
      continue;
    size_t axis = llvm::find(use.group->index, position) - use.group->index.begin();
    if (axis == use.group->index.size() || use.group->shape[axis] != size ||
        !axes.insert(axis).second)
      return std::nullopt;
  }
  return axes;
}

bool isLinearView(mlir::Operation *view, const Use &use) {
  const Index &variables = use.group->inputIndex;
  Dim channelStride;
  for (Read read = movementReads(view, use.index)[0]; const Dim &position : read.index) {
    if (llvm::any_of(variables, [&](const Dim &each) { return !position.strideAlong(each); }))
      return false;
    channelStride = channelStride + *position.strideAlong(variables[1]);
  }
  return channelStride == 1 || variables[1] == 0;
}

/// Whether `op` looks up whole rows of a table in memory. Those cost no more to read than a copy.
bool picksStoredRows(mlir::Operation *op) {
  auto gather = llvm::dyn_cast<GatherOp>(op);
  if (!gather)
    return false;
  mlir::Operation *table = gather.getInput().getDefiningOp();
  std::span<const Dim> shape = shapeOf(gather.getInput());
  return (!table || llvm::isa<ConstantOp>(table)) &&
         estimate(product(shape.subspan(gather.getAxis() + 1))) >= kMinRowLength;
}

/// An order that depends on the group's structure alone, so that equal groups come out equal.
llvm::SetVector<mlir::Operation *> inOperandOrder(const Group &group) {
  llvm::SetVector<mlir::Operation *> ordered;
  auto visit = [&](auto &self, mlir::Operation *op) -> void {
    if (ordered.contains(op) || !llvm::is_contained(group.ops, op))
      return;
    for (mlir::Value operand : op->getOperands())
      self(self, operand.getDefiningOp());
    ordered.insert(op);
  };
  visit(visit, group.ops[0]);
  return ordered;
}

class Fuser {
public:
  Fuser(mlir::func::FuncOp graph, bool mergesOps) : graph(graph), mergesOps(mergesOps) {}

  void run() {
    eraseUnused(graph);
    giveOutputsTheirOwnOps();
    std::vector<mlir::Operation *> ops = snapshot(graph);
    std::erase_if(ops, [](mlir::Operation *op) { return !llvm::isa<TensorOp>(op); });
    for (mlir::Operation *op : ops)
      classify(op);
    for (mlir::Operation *op : llvm::reverse(ops))
      place(op);

    std::vector<FusionOp> fusions;
    for (Group &group : groups) {
      mlir::OpBuilder builder(group.ops[0]);
      fusions.push_back(createFusion(builder, inOperandOrder(group).getArrayRef()));
      explainBoundary(fusions.back(), group.boundary);
    }
    for (auto [group, fusion] : llvm::zip(groups, fusions))
      group.ops[0]->replaceAllUsesWith(fusion);
    eraseUnused(graph);
  }

private:
  /// An output that is an input, a constant or another output still needs a kernel to fill it.
  void giveOutputsTheirOwnOps() {
    mlir::Operation *terminator = graph.front().getTerminator();
    mlir::OpBuilder builder(terminator);
    llvm::DenseSet<mlir::Value> seen;
    for (mlir::OpOperand &output : terminator->getOpOperands()) {
      mlir::Value value = output.get();
      if (!seen.insert(value).second || !value.getDefiningOp() || value.getDefiningOp<ConstantOp>())
        output.set(ReorderOp::create(builder, value.getLoc(), value.getType(), value));
      // The loops of a kernel suit the shape before a reshape, which then costs nothing.
      auto reshape = output.get().getDefiningOp<ReshapeOp>();
      if (reshape && reshape.getInput().getDefiningOp() && reshape->hasOneUse()) {
        mlir::OpBuilder before(reshape);
        mlir::Value input = reshape.getInput();
        reshape.getInputMutable().assign(
            ReorderOp::create(before, input.getLoc(), input.getType(), input));
      }
    }
  }

  void classify(mlir::Operation *op) {
    auto hasOperand = [&](auto &&predicate) {
      return llvm::any_of(op->getOperands(),
                          [&](mlir::Value operand) { return predicate(operand.getDefiningOp()); });
    };
    auto continuesEpilogue = [&](mlir::Operation *source) {
      return epilogues.contains(source) &&
             llvm::all_of(source->getUsers(), llvm::IsaPred<ElementwiseOp>);
    };
    bool isPointwise = llvm::isa<ElementwiseOp>(op);
    if (op->hasTrait<Contraction>())
      epilogues[op] = op;
    for (mlir::Value operand : op->getOperands())
      if (isPointwise && continuesEpilogue(operand.getDefiningOp()))
        epilogues.insert_or_assign(op, epilogues.lookup(operand.getDefiningOp()));
    if (llvm::isa<ReduceOp>(op) ||
        ((isPointwise || llvm::isa<ReshapeOp>(op)) &&
         hasOperand([&](mlir::Operation *source) { return rowValues.contains(source); })))
      rowValues.insert(op);
  }

  static bool joinsRows(const Use &use, const Shape &shape) {
    std::optional<std::set<size_t>> axes = rowAxesOf(use, shape);
    if (!axes || use.group->hasAnchor || use.group->rowAxes.value_or(*axes) != *axes)
      return false;
    use.group->rowAxes = axes;
    return true;
  }

  /// Why `op` cannot join the groups that use it. If it can, this is null, and the groups have
  /// recorded what it commits them to.
  const char *obstacleTo(mlir::Operation *op, const std::vector<Use> &uses) const {
    mlir::Value result = op->getResult(0);
    if (isOutput(result))
      return "It is an output of the model.";
    if (llvm::any_of(op->getUsers(), llvm::IsaPred<FusionOp>))
      return "An attention reads it many times.";
    if (op->hasTrait<Sequential>())
      return "It is computed in order along an axis.";
    if (llvm::isa<ReorderOp>(op))
      return "It is kept in memory, for a concat or to be read out of order.";
    llvm::DenseMap<Group *, size_t> reads;
    Use::Access access = Once;
    for (const Use &use : uses) {
      access = std::max(access, use.access);
      if (++reads[use.group] > kMaxReadsOfOneValue || use.group->ops.size() >= kMaxKernelOps ||
          str(use.index).size() > kMaxIndexText)
        return "Its reader's kernel would grow too large.";
    }
    auto followsView = [&](const Use &use) {
      return use.access <= View || (use.access == LinearView && isLinearView(op, use));
    };
    auto dequantizes = [](const Use &use) {
      return use.access < View || (use.access == LinearView && use.group->isDepthwise);
    };
    if (mergesOps && isDequantizing(op) && llvm::all_of(uses, dequantizes))
      return nullptr;
    if (isView(op) ? !llvm::all_of(uses, followsView) : access >= View)
      return "A contraction reads it many times.";
    if (isView(op) || op->getNumOperands() == 0)
      return nullptr;
    if (!mergesOps)
      return "Fusion is turned off.";
    if (reads.size() > 1)
      return "Several kernels read it.";
    return op->hasTrait<Movement>() ? nullptr : obstacleInGroup(op, uses, access);
  }

  const char *obstacleInGroup(mlir::Operation *op, const std::vector<Use> &uses,
                              Use::Access access) const {
    const Use &use = uses[0];
    Group &group = *use.group;
    const Shape &shape = shapeOf(op->getResult(0));
    if (epilogues.contains(op)) {
      bool isTaken = group.hasAnchor || (group.claimed && group.claimed != epilogues.lookup(op));
      if (isTaken || group.rowAxes)
        return isTaken ? "Its reader's kernel already has a contraction, scan or sort."
                       : "A reduction follows, which needs whole rows and not tiles.";
      if (uses.size() > 1 || use.index != group.index || shape != group.shape)
        return "It is read in another order than its contraction makes it.";
      group.hasAnchor = op->hasTrait<Contraction>();
      if (isByte(op->getResult(0)) && llvm::any_of(op->getUsers(), isDequantizing))
        group.claimed = epilogues.lookup(op);
      return nullptr;
    }
    if (llvm::isa<ReduceOp>(op) || (access == Repeated && rowValues.contains(op)))
      return uses.size() == 1 && joinsRows(use, shape)
                 ? nullptr
                 : "It is a reduction over other rows than its reader's.";
    // An op on broadcasts alone would fill far more memory than its operands do.
    bool isCheap =
        access == Once || product(shape) == 1 || picksStoredRows(op) ||
        llvm::all_of(op->getOperands(), [](mlir::Value operand) {
          return operand.getDefiningOp<BroadcastOp>() && !typeOf(operand).getElement().isFloat();
        });
    return isCheap ? nullptr : "Its reader would compute each element several times.";
  }

  void place(mlir::Operation *op) {
    mlir::Value result = op->getResult(0);
    std::vector<Use> uses = std::move(usesOf[result]);
    usesOf.erase(result);
    bool isConstant = llvm::isa<ConstantOp>(op);
    if (result.use_empty() || (isConstant && product(shapeOf(result)) != 1))
      return;
    if (const char *obstacle = obstacleTo(op, uses)) {
      if (isConstant)
        return;
      Group &group = groups.emplace_back();
      group.shape = shapeOf(result);
      group.index = variables.next(group.shape);
      group.hasAnchor = op->hasTrait<Sequential>();
      group.boundary = obstacle;
      uses = {{&group, group.index, Once}};
      if (llvm::isa<ReduceOp>(op))
        joinsRows(uses[0], group.shape);
    }
    for (const Use &use : uses) {
      if (use.group->ops.empty() || use.group->ops.back() != op)
        use.group->ops.push_back(op);
      passOn(op, use);
    }
  }

  void passOn(mlir::Operation *op, const Use &use) {
    if (op->hasTrait<Contraction>()) {
      mlir::Value input = op->getOperand(0);
      use.group->isDepthwise = isDepthwise(op);
      use.group->inputIndex = variables.next(shapeOf(input));
      record(input,
             {use.group, use.group->inputIndex, llvm::isa<MatmulOp>(op) ? View : LinearView});
      record(op->getOperand(1), {use.group, {}, Memory});
    } else if (auto indexed = llvm::dyn_cast<IndexedOp>(op)) {
      // A reduction runs once a row, however often its result is read.
      Use::Access access = llvm::isa<ReduceOp>(op) ? Once : use.access;
      for (Read &read : indexed.getReads(use.index, variables)) {
        // The zero point and the scale of a depthwise convolution's input.
        bool isParameter = access >= View && read.value != op->getOperand(0);
        record(read.value, {use.group, std::move(read.index),
                            std::max(isParameter ? Once : access, accessOf(op, read.value))});
      }
    }
  }

  static Use::Access accessOf(mlir::Operation *op, mlir::Value operand) {
    // With constant positions in memory, the steps of an unrolled loop share a kernel.
    if (llvm::isa<GatherOp>(op) && operand.getDefiningOp<ConstantOp>())
      return Memory;
    if (llvm::isa<ConcatOp>(op))
      return Once;
    mlir::Value work = llvm::isa<ScatterOp>(op) ? op->getOperand(2) : op->getResult(0);
    bool repeats = llvm::isa<SortOp>(op) ||
                   estimate(product(shapeOf(work))) >= 2 * estimate(product(shapeOf(operand)));
    return repeats ? Repeated : Once;
  }

  void record(mlir::Value value, Use use) {
    std::vector<Use> &uses = usesOf[value];
    llvm::SmallVector<size_t, 1> &inGroup = positionsOfUses[{value, use.group}];
    for (size_t position : inGroup)
      if (Use &known = uses[position]; known.index == use.index) {
        known.access = std::max(known.access, use.access);
        return;
      }
    inGroup.push_back(uses.size());
    uses.push_back(std::move(use));
  }

  mlir::func::FuncOp graph;
  bool mergesOps;
  VariableSource variables;
  std::deque<Group> groups;
  llvm::DenseMap<mlir::Value, std::vector<Use>> usesOf;
  llvm::DenseMap<std::pair<mlir::Value, Group *>, llvm::SmallVector<size_t, 1>> positionsOfUses;
  /// Contractions, and the ops that are best computed while their accumulators are in registers.
  /// Each has its contraction, or one of them.
  llvm::DenseMap<mlir::Operation *, mlir::Operation *> epilogues;
  /// Reductions, and what is computed from them once a row.
  llvm::DenseSet<mlir::Operation *> rowValues;
};

} // namespace

void fuse(mlir::func::FuncOp graph, bool mergesOps) { Fuser(graph, mergesOps).run(); }

} // namespace opweave
