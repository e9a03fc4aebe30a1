// The skeleton for maps, pooling and reductions.
//
// For each row the kernel computes the reductions and then the result along the inner axes. Vector
// lanes run along whichever axis the largest input is contiguous in: across rows, or within one.
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Codegen/Nests.h"
#include "opweave/Dialect/Functions.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

/// Long sums are added up in blocks of this many steps, which keeps their rounding error small.
constexpr int64_t kSumBlock = 512;
constexpr int64_t kMaxUnrolledTaps = 9;
constexpr int64_t kVectorsAtOnce = 2;
constexpr int64_t kMapVectorsPerTask = 256;
constexpr int64_t kReductionVectorsPerTask = 4;

class RowKernel : RowPlanner {
public:
  explicit RowKernel(KernelContext &kernel)
      : RowPlanner(kernel.fusion), kernel(kernel), b(kernel.b),
        width(kernel.target.lanesOf(kFloat32)) {
    std::vector<Read> reads = traceReads(root, resultIndex, probes);
    for (ReduceOp reduce : kernel.fusion.getOps<ReduceOp>())
      if (!keeper && isWorthKeeping(reduce, reads))
        keeper = reduce;
  }

  std::string emit() {
    if (reductionIndices.empty()) {
      if (emitTranspose(kernel))
        return "transpose";
      emitAcrossRows(kMapVectorsPerTask);
      return "map";
    }
    if (lanesRunWithinRows()) {
      emitWithinRows();
      return "reduce along lanes";
    }
    emitAcrossRows(kReductionVectorsPerTask);
    return "reduce across lanes";
  }

private:
  /// Whether the input of `reduce` is costly, and is read just once more: for the result at the
  /// same index. So it is with a softmax's exponentials.
  bool isWorthKeeping(ReduceOp reduce, const std::vector<Read> &reads) {
    auto input = reduce.getInput().getDefiningOp<ElementwiseOp>();
    Index row = resultIndex;
    if (!input || !reduce.getLimits().empty() || input.getType() != result.withLayout({}) ||
        infoOf(input.getFunction()).domain != FunctionInfo::Domain::Floats)
      return false;
    for (int64_t axis : reduce.getAxes())
      row[axis] = 0;
    auto isOfInput = [&](const Read &read) { return read.value == input; };
    return reductionIndices[reduce] == row && llvm::count_if(reads, isOfInput) == 2 &&
           llvm::any_of(reads, [&](const Read &read) {
             return isOfInput(read) && read.index == resultIndex;
           });
  }

  Value inputOf(ReduceOp reduce, const Index &index, const Lanes &lanes) {
    if (reduce == keeper)
      kernel.body.storeInResult(reduce.getInput(), index, lanes);
    return kernel.body.valueAt(reduce.getInput(), index, lanes);
  }

  void provideReductions(llvm::function_ref<Value(ReduceOp)> total) {
    kernel.body.findInResult(nullptr);
    for (ReduceOp reduce : kernel.fusion.getOps<ReduceOp>())
      kernel.body.provide(reduce, total(reduce));
    kernel.body.findInResult(keeper ? keeper.getInput() : nullptr);
  }

  /// Several vectors at once hide the latency of long chains, where the extent leaves few idle
  /// lanes.
  int64_t laneCountFor(Value value, const Index &index, const Nest &nest) {
    Dim extent = nest.innerExtent();
    Walk walk = walkOf(value, index, nest);
    int64_t wide = kVectorsAtOnce * width;
    bool fits =
        extent.isConstant() ? extent.constant() % wide == 0 || extent.constant() > 16 * wide : true;
    return nest.merged.empty() ? 1 : walk.isLinear && !walk.hasEdges && fits ? wide : width;
  }

  /// The loops of `reduce`, and whether its innermost reads contiguously.
  std::pair<Nest, bool> reductionNest(ReduceOp reduce) {
    auto [axes, isContiguous] = reductionAxes(reduce);
    return {nestOver(reduce.getInput(), probeOf(reduce), axes), isContiguous};
  }

  bool lanesRunWithinRows() {
    ReduceOp first = *kernel.fusion.getOps<ReduceOp>().begin();
    auto [nest, isContiguous] = reductionNest(first);
    bool hasLimits = llvm::any_of(kernel.fusion.getOps<ReduceOp>(),
                                  [](ReduceOp reduce) { return !reduce.getLimits().empty(); });
    if (!hasLimits &&
        (rowAxes.empty() || (isContiguous && 2 * estimate(nest.innerExtent()) > width)))
      return true;
    putContiguousLast(rowAxes, root, resultIndex);
    return false;
  }

  void emitAcrossRows(int64_t vectorsPerTask) {
    Nest rows = nestOver(root, resultIndex, rowAxes);
    int64_t laneCount = laneCountFor(root, resultIndex, rows);
    Dim extent = rows.innerExtent(), vectors = ceilDiv(extent, laneCount);
    // A row of a fixed size gets code of its own for both ends, if they need it.
    bool hasEdges = walkOf(root, resultIndex, rows).hasEdges;
    bool isPeeled =
        extent.isConstant() && extent.constant() >= laneCount && !keeper &&
        vectors.constant() <= (rows.outer.empty() ? vectorsPerTask : kMapVectorsPerTask) &&
        (hasEdges || extent.constant() % laneCount != 0);
    Shape grid = rows.outerExtents();
    grid.push_back(isPeeled ? 1 : ceilDiv(vectors, vectorsPerTask));
    auto emitTask = [&](const Index &task) {
      auto emitAt = [&](const Dim &position, const Lanes &lanes) {
        emitRowsInLanes(rows.place(Index(result.getRank()), task, position), lanes);
      };
      Dim first = task.back() * vectorsPerTask;
      if (isPeeled)
        b.peeledLoop(extent.constant(), laneCount, hasEdges, emitAt);
      else
        b.vectorLoop(extent, laneCount, first, min(first + vectorsPerTask, vectors), emitAt);
    };
    kernel.forEachTask(grid, [&](const Index &task) { splitAtEdges(rows.outer, task, emitTask); });
  }

  /// Emits a pooling's task twice, so that windows away from the edges test no tap for padding.
  void splitAtEdges(const Axes &axes, const Index &task,
                    llvm::function_ref<void(const Index &)> emitTask) {
    std::vector<Dim> isInside;
    std::vector<std::pair<size_t, Range>> narrowed;
    for (auto [position, axis] : llvm::enumerate(axes))
      if (std::optional<Range> range = interiorOf(axis)) {
        isInside.insert(isInside.end(),
                        {task[position] - range->begin, range->end - 1 - task[position]});
        narrowed.emplace_back(position, *range);
      }
    auto emitInside = [&] {
      Index inside = task;
      for (auto [position, range] : narrowed)
        inside[position] =
            b.variable(task[position] - range.begin, range.end - range.begin) + range.begin;
      emitTask(inside);
    };
    b.when(isInside, emitInside, [&] { emitTask(task); });
  }

  struct Range {
    int64_t begin, end;
  };

  /// The most of a pooled axis in which all reads apply. Empty if that is all of it, or too little.
  std::optional<Range> interiorOf(int64_t axis) {
    const Dim &position = resultIndex[axis], &extent = result.getShape()[axis];
    if (reductionIndices.empty() || !extent.isConstant())
      return std::nullopt;
    Range range{0, extent.constant()};
    for (const Read &read : traceReads(root, resultIndex, probes))
      for (const Dim &condition : read.conditions) {
        std::optional<Dim> stride = condition.strideAlong(position);
        if (!stride || !stride->isConstant() || stride == Dim(0))
          continue;
        int64_t lowest = boundsOf(condition.substitute(position, 0)).low, step = stride->constant();
        if (lowest == -Interval::kInfinity)
          return std::nullopt;
        if (step > 0)
          range.begin = std::max(range.begin, llvm::divideCeilSigned(-lowest, step));
        else
          range.end = std::min(range.end, llvm::divideFloorSigned(lowest, -step) + 1);
      }
    int64_t length = range.end - range.begin;
    return length < extent.constant() && 2 * length > extent.constant() ? std::optional(range)
                                                                        : std::nullopt;
  }

  void emitRowsInLanes(const Index &row, const Lanes &lanes) {
    provideReductions([&](ReduceOp reduce) {
      if (!reduce.getLimits().empty())
        return reduceBelowLimits(reduce, indexOf(reduce, row), lanes);
      Nest nest{shapeOf(reduce.getInput()), reduce.getAxes()};
      return combineNest(reduce, nest.outerExtents(), {}, lanes.count, [&](const Index &at) {
        return inputOf(reduce, nest.place(indexOf(reduce, row), at, 0), lanes);
      });
    });
    Nest inner{result.getShape(), innerAxes};
    b.unrolledLoops(inner.outerExtents(), 1, [&](const Index &at) {
      kernel.body.storeResults(inner.place(row, at, 0), lanes);
    });
  }

  /// Loops up to the highest limit of any lane.
  Value reduceBelowLimits(ReduceOp reduce, const Index &row, const Lanes &lanes) {
    ElementType element = reduce.getType().getElement();
    return combine(reduce, lanes.count, [&](Add add) {
      auto nest = [&](auto &self, size_t level, Index index, std::vector<Dim> conditions) -> void {
        if (level == reduce.getAxes().size()) {
          Value value = inputOf(reduce, index, lanes);
          return add(emitFunction(b, Function::Select, element,
                                  {b.holds(conditions, lanes), value, identity(reduce)}));
        }
        int64_t axis = reduce.getAxes()[level];
        const Dim &extent = shapeOf(reduce.getInput())[axis];
        Value limit = kernel.body.limitAt(reduce, level, row, lanes);
        Dim end = b.variable(emitAcrossLanes(b, Function::Max, kInt64, limit), extent + 1);
        b.loop(0, end, extent, [&](const Dim &position) {
          index[axis] = position;
          if (KernelBuilder::laneCount(limit) > 1)
            conditions.push_back(b.variable(limit, extent + 1) - 1 - position);
          self(self, level + 1, index, conditions);
        });
      };
      nest(nest, 0, row, {});
    });
  }

  void emitWithinRows() {
    Nest rows{result.getShape(), rowAxes};
    Nest inner = nestOver(root, resultIndex, innerAxes);
    kernel.forEachTask(rows.outerExtents(), [&](const Index &task) {
      Index row = rows.place(Index(result.getRank()), task, 0);
      provideReductions(
          [&](ReduceOp reduce) { return reduceAlongLanes(reduce, indexOf(reduce, row)); });
      int64_t laneCount = laneCountFor(root, resultIndex, inner);
      b.unrolledLoops(inner.outerExtents(), 1, [&](const Index &at) {
        b.vectorLoop(inner.innerExtent(), laneCount, 0, ceilDiv(inner.innerExtent(), laneCount),
                     [&](const Dim &position, const Lanes &lanes) {
                       kernel.body.storeResults(inner.place(row, at, position), lanes);
                     });
      });
    });
  }

  Value reduceAlongLanes(ReduceOp reduce, const Index &row) {
    Nest nest = reductionNest(reduce).first;
    ElementType element = reduce.getType().getElement();
    int64_t laneCount = laneCountFor(reduce.getInput(), probeOf(reduce), nest);
    Dim vectors = ceilDiv(nest.innerExtent(), laneCount);
    Value totals = combineNest(reduce, nest.outerExtents(), {}, laneCount, [&](const Index &at) {
      return combineBlocks(
          reduce, vectors, laneCount, [&](const Dim &begin, const Dim &end, Add add) {
            b.vectorLoop(nest.innerExtent(), laneCount, begin, end,
                         [&](const Dim &position, const Lanes &lanes) {
                           Value value = inputOf(reduce, nest.place(row, at, position), lanes);
                           add(lanes.mask ? emitFunction(b, Function::Select, element,
                                                         {lanes.mask, value, identity(reduce)})
                                          : value);
                         });
          });
    });
    return emitAcrossLanes(b, reduce.getFunction(), element, totals);
  }

  using Add = llvm::function_ref<void(Value)>;

  /// Combines all that `feed` adds.
  Value combine(ReduceOp reduce, int64_t laneCount, llvm::function_ref<void(Add)> feed) {
    ElementType element = reduce.getType().getElement();
    Function function = reduce.getFunction();
    auto apply = [&](Function applied, llvm::SmallVector<Value, 3> operands) {
      return emitFunction(b, applied, element, std::move(operands));
    };
    Register total(b, b.splat(identity(reduce), laneCount));
    if (!element.isFloat() || (function != Function::Min && function != Function::Max)) {
      feed([&](Value value) { total.set(apply(function, {total.get(), value})); });
      return total.get();
    }
    // An extreme that passes over NaN is one quick instruction, so NaN is kept apart.
    Register nan(b, total.get());
    auto unlessNan = [&](Value tested, Value otherwise) {
      return apply(Function::Select, {apply(Function::Equal, {tested, tested}), otherwise, tested});
    };
    feed([&](Value value) {
      Value best = total.get();
      Value wins = function == Function::Max ? apply(Function::Less, {best, value})
                                             : apply(Function::Less, {value, best});
      total.set(apply(Function::Select, {wins, value, best}));
      nan.set(unlessNan(value, nan.get()));
    });
    return unlessNan(nan.get(), total.get());
  }

  Value combineBlocks(ReduceOp reduce, const Dim &steps, int64_t laneCount,
                      llvm::function_ref<void(const Dim &, const Dim &, Add)> feed) {
    if (reduce.getFunction() != Function::Add || isNonNegative(kSumBlock - steps))
      return combine(reduce, laneCount, [&](Add add) { feed(0, steps, add); });
    return combine(reduce, laneCount, [&](Add addBlock) {
      b.loop(ceilDiv(steps, kSumBlock), [&](const Dim &block) {
        addBlock(combine(reduce, laneCount, [&](Add add) {
          feed(block * kSumBlock, min((block + 1) * kSumBlock, steps), add);
        }));
      });
    });
  }

  /// Combines `valueAt` over `extents`, with a total for each loop.
  Value combineNest(ReduceOp reduce, std::span<const Dim> extents, const Index &outer,
                    int64_t laneCount, llvm::function_ref<Value(const Index &)> valueAt) {
    if (extents.empty())
      return valueAt(outer);
    auto extended = [&](const Index &rest) {
      Index index = outer;
      llvm::append_range(index, rest);
      return index;
    };
    if (isConstant(extents) && product(extents).constant() <= kMaxUnrolledTaps)
      return combine(reduce, laneCount, [&](Add add) {
        b.unrolledLoops(extents, kMaxUnrolledTaps,
                        [&](const Index &at) { add(valueAt(extended(at))); });
      });
    return combineBlocks(
        reduce, extents[0], laneCount, [&](const Dim &begin, const Dim &end, Add add) {
          b.loop(begin, end, extents[0], [&](const Dim &i) {
            add(combineNest(reduce, extents.subspan(1), extended({i}), laneCount, valueAt));
          });
        });
  }

  Value identity(ReduceOp reduce) {
    return emitScalar(b, identityOf(reduce.getFunction(), reduce.getType().getElement()));
  }

  KernelContext &kernel;
  CpuBuilder &b;
  int64_t width;
  /// The reduction whose input waits in the result's buffer, if any.
  ReduceOp keeper;
};

} // namespace

std::string emitRows(KernelContext &kernel) { return RowKernel(kernel).emit(); }

} // namespace opweave::cpu
