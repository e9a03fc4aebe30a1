// The skeleton for matmuls, and for convolutions as implicit matmuls.
//
//   for each panel of the task
//     for each block of depth
//       for each tile of the task's block of rows
//         for each tap and k: tile += a scalar of each row's input * the panel's vectors
//         keep the partial sums or, after the last block, finish the tile through the epilogue
//
// A row whose tap falls into the padding points at zeros. While a block of weights is in use, the
// next is prefetched, a share with each tile.
#include "Schedule.h"
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Support/Error.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kUnroll = 4;
/// With this few steps in all, the loop over taps is unrolled as well.
constexpr int64_t kMaxUnrolledSteps = 27;
/// A tile's stores drain while the next one computes, if that takes this many steps.
constexpr int64_t kStepsThatHideStores = 192;

class ProductKernel {
public:
  explicit ProductKernel(KernelContext &kernel)
      : kernel(kernel), b(kernel.b), problem(kernel.fusion.getContraction()),
        schedule(scheduleProduct(problem, kernel.target)), scalar(b.registerType(problem.element)),
        weights(problem.op->getOperand(1)), tileCount(ceilDiv(problem.rows, schedule.tileRows)),
        panelCount(ceilDiv(problem.columns, schedule.panelWidth())),
        depthBlocks(
            problem.depth == schedule.depthBlock ? 1 : ceilDiv(problem.depth, schedule.depthBlock)),
        blockSteps(product(problem.taps) * schedule.depthBlock) {}

  std::string emit() {
    auto conv = llvm::dyn_cast<ConvOp>(problem.op);
    if (conv && conv.isPadded())
      zeros = b.zeros(problem.depth.constant() * problem.element.bytes);
    if (depthBlocks != 1)
      partialSums = b.stackArray(scalar, schedule.tilesPerBlock * tileSize());
    Dim rowBlocks = ceilDiv(tileCount, schedule.tilesPerBlock);
    Dim panelGroups = ceilDiv(panelCount, schedule.panelsPerTask);
    kernel.forEachTask({problem.batches, rowBlocks, panelGroups}, [&](const Index &task) {
      batch = b.variable(task[0], problem.batches);
      auto boundary = [&](const Dim &block) {
        return b.variable(floorDiv(block * tileCount, rowBlocks), tileCount + 1);
      };
      firstTile = boundary(task[1]);
      endTile = boundary(task[1] + 1);
      Dim first = task[2] * schedule.panelsPerTask, end = first + schedule.panelsPerTask;
      b.loop(first, schedule.panelsPerTask == 1 ? end : min(end, panelCount), panelCount,
             [&](const Dim &index) { emitPanel(index); });
    });
    return fmt::format("{} {}x{}", problem.op->getName().stripDialect().str(), schedule.tileRows,
                       schedule.panelWidth());
  }

private:
  /// One row of a tile. Its input for `tap` and `k` is at `base + offset`, if the conditions hold.
  struct Row {
    Dim position;
    Value base;
    Dim offset;
    std::vector<Dim> conditions;
    std::vector<CpuBuilder::Register> sums;
  };

  int64_t tileSize() const { return schedule.tileRows * schedule.panelWidth(); }

  void emitPanel(const Dim &index) {
    panel = index;
    b.loop(depthBlocks, [&](const Dim &block) {
      depthBlock = block;
      Index first = problem.weightsIndex(batch, panel * schedule.panelWidth(),
                                         Index(problem.taps.size()), block * schedule.depthBlock);
      blockWeights =
          b.pointer(kernel.body.bufferOf(weights), scalar, typeOf(weights).getOffset(first));
      int64_t height = schedule.tileRows;
      Dim tallTiles = max(problem.rows - tileCount * (height - 1), 0);
      b.loop(firstTile, endTile, tileCount, [&](const Dim &tile) {
        auto emitShort = [&] { emitTile(tile, tile * (height - 1) + tallTiles, height - 1); };
        b.when({tallTiles - 1 - tile}, [&] { emitTile(tile, tile * height, height); }, emitShort);
      });
    });
  }

  void emitTile(const Dim &tile, const Dim &firstRow, int64_t height) {
    // Fewer rows than the tiles hold are possible only at run time. The last is then repeated.
    bool mayOverrun = !problem.rows.isConstant() && height < schedule.tileRows;
    Dim first = b.variable(firstRow, mayOverrun ? problem.rows : problem.rows - height + 1);
    std::vector<Row> rows;
    for (int64_t i = 0; i < height; ++i)
      rows.push_back(startRow(
          mayOverrun ? b.variable(min(first + i, problem.rows - 1), problem.rows) : first + i));
    b.when({depthBlock + 1 - depthBlocks}, [&] { prefetchEpilogue(rows); });
    accumulate(rows, tile - firstTile);

    auto forEachSum = [&](auto &&action) {
      Lanes all = b.lanes(schedule.lanes, schedule.lanes);
      Dim offset = (tile - firstTile) * tileSize() + all.lane;
      for (Row &row : rows)
        for (CpuBuilder::Register &sum : row.sums) {
          action(sum, offset, all);
          offset = offset + schedule.lanes;
        }
    };
    b.when({depthBlock - 1}, [&] {
      forEachSum([&](CpuBuilder::Register &sum, const Dim &offset, const Lanes &all) {
        Value earlier = b.load(partialSums, problem.element, offset, all);
        sum.set(emitFunction(b, Function::Add, problem.element, {earlier, sum.get()}));
      });
    });
    b.when(
        {depthBlock + 1 - depthBlocks}, [&] { finish(rows); },
        [&] {
          forEachSum([&](CpuBuilder::Register &sum, const Dim &offset, const Lanes &all) {
            b.store(sum.get(), partialSums, problem.element, offset, all);
          });
        });
  }

  /// A tile touches a line or two in each of many rows, which hardware prefetchers do not follow.
  void prefetchEpilogue(const std::vector<Row> &rows) {
    auto prefetch = [&](Value buffer, TensorType type) {
      ElementType element = type.getElement();
      for (const Row &row : rows)
        for (int64_t i = 0; i < schedule.panelWidth(); i += kCacheLine / element.bytes) {
          Index index = problem.resultIndex(batch, row.position, panel * schedule.panelWidth() + i);
          b.prefetch(b.pointer(buffer, b.getI8Type(), type.getOffset(index) * element.bytes),
                     Cache::Level1);
        }
    };
    for (Value input : kernel.fusion.getBody()->getArguments())
      if (shapeOf(input) == kernel.fusion.getType().getShape() &&
          llvm::any_of(input.getUsers(), llvm::IsaPred<ElementwiseOp>))
        prefetch(kernel.body.bufferOf(input), typeOf(input));
    if (estimate(blockSteps) < kStepsThatHideStores)
      prefetch(kernel.body.resultBuffer(), kernel.fusion.getType());
  }

  /// Computes, outside the loops, all that does not depend on `tap` and `k`.
  Row startRow(const Dim &position) {
    Index moving = tap;
    moving.push_back(k);
    Read read = problem.inputRead(batch, position, tap, k);
    Dim offset = typeOf(read.value).getOffset(read.index);
    Row row{position, nullptr, offset.partUsing(moving)};
    row.base = b.pointer(kernel.body.bufferOf(read.value), scalar, offset - row.offset);
    Dim previous, previousValue;
    for (const Dim &condition : read.conditions) {
      Dim fixed = condition - condition.partUsing(moving);
      // An axis's two bounds share one value, so that they become one comparison.
      bool isUpperBound = !row.conditions.empty() && (fixed + previous).isConstant();
      previousValue = isUpperBound ? fixed + previous - previousValue : b.opaque(fixed);
      previous = fixed;
      row.conditions.push_back(condition - fixed + previousValue);
    }
    for (int64_t i = 0; i < schedule.tileVectors; ++i)
      row.sums.emplace_back(b, b.constant(b.registerType(problem.element, schedule.lanes), 0));
    return row;
  }

  Dim atTap(Dim dim, const Index &position) const {
    for (auto [variable, value] : llvm::zip(tap, position))
      dim = dim.substitute(variable, value);
    return dim;
  }

  void accumulate(std::vector<Row> &rows, const Dim &tileInBlock) {
    Dim firstK = depthBlock * schedule.depthBlock;
    bool isEven = depthBlocks == 1 || mod(problem.depth, schedule.depthBlock) == 0;
    Dim depth = isEven ? schedule.depthBlock
                       : b.variable(min(schedule.depthBlock, problem.depth - firstK),
                                    schedule.depthBlock + 1);
    Dim rounds = floorDiv(depth, kUnroll);
    int64_t unrolledTaps = depth.isConstant() && !zeros ? kMaxUnrolledSteps / depth.constant() : 0;
    std::optional<CpuBuilder::Register> ahead;
    Dim share;
    if (unrolledTaps == 0 && schedule.panelsPerTask == 1) {
      int64_t stepBytes = schedule.panelWidth() * problem.element.bytes;
      share = b.opaque(floorDiv(kUnroll * stepBytes, endTile - firstTile));
      Dim start = blockSteps * stepBytes + tileInBlock * share * floorDiv(blockSteps, kUnroll);
      ahead.emplace(b, b.pointer(blockWeights, b.getI8Type(), start));
    }

    auto addTap = [&](const Index &position) {
      std::vector<Input> inputs;
      inputs.reserve(rows.size());
      for (const Row &row : rows)
        inputs.push_back(inputAt(row, position));
      Value tapWeights = b.pointer(blockWeights, scalar,
                                   linearize(position, problem.taps) * schedule.depthBlock *
                                       schedule.panelWidth());
      auto step = [&](const Dim &i) { emitStep(rows, inputs, firstK + i, tapWeights, i); };
      if (unrolledTaps > 0)
        return b.unrolledLoop(depth, kMaxUnrolledSteps, step);
      b.loop(0, rounds, floorDiv(schedule.depthBlock, kUnroll), [&](const Dim &round) {
        if (ahead) {
          b.prefetch(ahead->get(), Cache::Level2);
          ahead->set(b.pointer(ahead->get(), b.getI8Type(), share));
        }
        for (int64_t i = 0; i < kUnroll; ++i)
          step(round * kUnroll + i);
      });
      if (mod(problem.depth, kUnroll) != 0 || mod(schedule.depthBlock, kUnroll) != 0)
        b.loop(rounds * kUnroll, depth, schedule.depthBlock, step);
    };
    if (!zeros)
      return b.unrolledLoops(problem.taps, std::max<int64_t>(unrolledTaps, 1), addTap);
    b.loop(problem.taps[0], [&](const Dim &outerTap) {
      b.when(anyRowInside(rows, outerTap), [&] {
        b.unrolledLoops(std::span(problem.taps).subspan(1), 1, [&](Index position) {
          position.insert(position.begin(), outerTap);
          addTap(position);
        });
      });
    });
  }

  /// Conditions that fail if all rows have `outerTap` in the padding, as at an image's top edge.
  std::vector<Dim> anyRowInside(const std::vector<Row> &rows, const Dim &outerTap) {
    std::vector<Dim> conditions;
    for (int64_t direction : {1, -1}) {
      std::optional<Dim> best;
      for (const Row &row : rows) {
        auto found = llvm::find_if(row.conditions, [&](const Dim &condition) {
          return condition.strideAlong(tap[0]).value_or(0).constant() * direction > 0;
        });
        if (found == row.conditions.end()) {
          best.reset();
          break;
        }
        Dim fixed = found->substitute(tap[0], 0);
        best = best ? max(best->substitute(tap[0], 0), fixed) + (*found - fixed) : *found;
      }
      if (best)
        conditions.push_back(best->substitute(tap[0], outerTap));
    }
    return conditions;
  }

  /// Where a row's input for one tap is. `offset` still uses `k`.
  struct Input {
    Value base;
    Dim offset;
  };

  Input inputAt(const Row &row, const Index &position) {
    Dim offset = atTap(row.offset, position);
    if (row.conditions.empty())
      return {row.base, offset};
    Dim alongDepth = offset.partUsing({&k, 1});
    if (alongDepth != k)
      fail("a padded convolution needs a channels-last input");
    std::vector<Dim> conditions;
    for (const Dim &condition : row.conditions)
      conditions.push_back(atTap(condition, position));
    return {b.selectPointer(b.holds(conditions), b.pointer(row.base, scalar, offset - k), zeros),
            k};
  }

  void emitStep(std::vector<Row> &rows, const std::vector<Input> &inputs, const Dim &depthIndex,
                Value tapWeights, const Dim &step) {
    Lanes all = b.lanes(schedule.lanes, schedule.lanes);
    auto *multiplyAdd = isPaired(problem.op) ? emitPairedMultiplyAdd : emitMultiplyAdd;
    llvm::SmallVector<Value> vectors;
    for (int64_t i = 0; i < schedule.tileVectors; ++i)
      vectors.push_back(b.load(tapWeights, problem.element,
                               step * schedule.panelWidth() + i * schedule.lanes + all.lane, all));
    for (auto [row, input] : llvm::zip(rows, inputs)) {
      Value x = b.load(input.base, problem.element, input.offset.substitute(k, depthIndex), {});
      x = b.splat(x, schedule.lanes);
      for (auto [sum, vector] : llvm::zip(row.sums, vectors))
        sum.set(multiplyAdd(b, x, vector, sum.get()));
    }
  }

  void finish(const std::vector<Row> &rows) {
    int64_t width = schedule.panelWidth();
    Dim wholePanels = floorDiv(problem.columns, width);
    b.when(
        {wholePanels - 1 - panel},
        [&] { finishColumns(rows, b.variable(panel, wholePanels) * width, width); },
        [&] { finishColumns(rows, wholePanels * width, problem.columns - wholePanels * width); });
  }

  void finishColumns(const std::vector<Row> &rows, const Dim &first, const Dim &count) {
    for (int64_t i = 0; i < schedule.tileVectors; ++i) {
      Dim left = count - i * schedule.lanes;
      b.when({left - 1}, [&] {
        Lanes lanes = b.lanes(schedule.lanes, left);
        for (const Row &row : rows) {
          kernel.body.provide(problem.op->getResult(0), row.sums[i].get());
          Dim column = first + i * schedule.lanes + lanes.lane;
          kernel.body.storeResult(problem.resultIndex(batch, row.position, column), lanes);
        }
      });
    }
  }

  KernelContext &kernel;
  CpuBuilder &b;
  Product problem;
  ProductSchedule schedule;
  mlir::Type scalar;
  Value weights, zeros, partialSums;
  Dim tileCount, panelCount, depthBlocks, blockSteps;

  /// Stand-ins, which each step replaces.
  VariableSource placeholders;
  Index tap = placeholders.next(problem.taps);
  Dim k = placeholders.next(problem.depth);

  // Where the enclosing loops are.
  Dim batch, firstTile, endTile, panel, depthBlock;
  Value blockWeights;
};

} // namespace

std::string emitProduct(KernelContext &kernel) { return ProductKernel(kernel).emit(); }

} // namespace opweave::cpu
