// The skeleton for products that trade multiplications for additions.
//
//   for each block of depth
//     pack the task's rows, through the prologue if there is one
//     for each panel of the task's group, and each tile of its rows
//       tile = the corrections + the traded products
//       if all of some row is so small that rounding matters: tile = the direct products
//       undo the scaling, and keep the partial sums or finish them through the epilogue
//
// A tile that fails that test once is computed directly for the group's other panels.
#include "Prefetch.h"
#include "Traded.h"
#include "opweave/Codegen/RegisterTile.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

class TradedKernel {
public:
  explicit TradedKernel(KernelContext &kernel)
      : kernel(kernel), b(kernel.b), problem(kernel.fusion.getContraction()),
        schedule(scheduleTraded(problem, kernel.target).value()), rows(kernel, problem, schedule),
        width(schedule.panelWidth()), columns(problem.columns.constant()),
        panels(ceilDiv(columns, width).constant()),
        depthBlocks(problem.depth.constant() / schedule.depthBlock),
        tiles(ceilDiv(problem.rows, schedule.tileRows)),
        blocks(ceilDiv(tiles, schedule.tilesPerBlock)),
        vectorType(b.registerType(kFloat32, schedule.lanes)), scaling(*problem.op->user_begin()) {}

  std::string emit() {
    results = b.stackArray(b.getF32Type(), schedule.tileRows * width);
    hasFailed = b.stackArray(b.getI8Type(), schedule.tilesPerBlock);
    if (depthBlocks > 1)
      partialSums = b.stackArray(b.getF32Type(), ceilDiv(panels, schedule.panelGroups).constant() *
                                                     blockCapacity() * width);
    Register packedBlock(b, b.emit(0));
    kernel.forEachTask({blocks, schedule.panelGroups}, [&](const Index &task) {
      firstTile = boundary(task[0], blocks, tiles);
      endTile = boundary(task[0] + 1, blocks, tiles);
      firstRow = boundary(firstTile, tiles, problem.rows);
      firstPanel = boundary(task[1], schedule.panelGroups, panels);
      endPanel = boundary(task[1] + 1, schedule.panelGroups, panels);
      b.loop(depthBlocks, [&](const Dim &index) {
        depthBlock = index;
        // The task before may have packed the same rows. Blocks count from 1 here.
        Dim previous = depthBlocks > 1 ? 0 : b.variable(packedBlock.get(), blocks + 1);
        b.when({task[0] - previous}, [&] { packRows(); });
        packedBlock.set(b.emit(task[0] + 1));
        b.loop(schedule.tilesPerBlock,
               [&](const Dim &i) { b.store(flag(false), hasFailed, kBool, i, {}); });
        b.loop(firstPanel, endPanel, panels, [&](const Dim &next) { emitPanel(next); });
      });
    });
    return fmt::format("{} {}x{}, traded", problem.op->getName().stripDialect().str(),
                       schedule.tileRows, width);
  }

private:
  /// Where part `i` starts, if `total` is cut evenly into `parts`.
  Dim boundary(const Dim &i, const Dim &parts, const Dim &total) {
    return b.variable(floorDiv(i * total, parts), total + 1);
  }
  int64_t blockCapacity() const { return schedule.tilesPerBlock * schedule.tileRows; }
  int64_t blockBytes() const { return rows.steps * width * kFloat32.bytes; }
  Value flag(bool value) { return b.integer(b.getI1Type(), value); }
  Value apply(Function function, Value x, Value y) {
    return emitFunction(b, function, kFloat32, {x, y});
  }
  Value loadVector(Value memory, const Dim &offset) {
    Lanes all = b.lanes(schedule.lanes, schedule.lanes);
    return b.load(memory, kFloat32, offset + all.lane, all);
  }
  void storeVector(Value value, Value memory, const Dim &offset) {
    Lanes all = b.lanes(schedule.lanes, schedule.lanes);
    b.store(value, memory, kFloat32, offset + all.lane, all);
  }
  /// Counts blocks of weights, which lie in order of panel and then of depth.
  Value weightsAt(const Dim &position) {
    return b.pointer(kernel.body.bufferOf(problem.op->getOperand(1)), b.getI8Type(),
                     position * blockBytes());
  }

  /// Runs `emit` with the number of columns in the panel, as only the last may have fewer.
  void forPanelWidth(llvm::function_ref<void(const Dim &first, int64_t count)> emit) {
    int64_t whole = columns / width;
    b.when(
        {whole - 1 - panel}, [&] { emit(b.variable(panel, whole) * width, width); },
        [&] { emit(whole * width, columns % width); });
  }

  void packRows() {
    Dim count = boundary(endTile, tiles, problem.rows) - firstRow;
    // Nothing else could fetch the task's first weights ahead of their use.
    Value firstWeights = weightsAt(firstPanel * depthBlocks);
    int64_t lines = blockBytes() / kCacheLine;
    Dim linesPerRow =
        b.variable(min(floorDiv(lines, count), rows.steps / schedule.lanes), lines + 1);
    b.loop(0, count, blockCapacity(), [&](const Dim &row) {
      b.when({0 - depthBlock}, [&] {
        b.loop(row * linesPerRow, (row + 1) * linesPerRow, lines, [&](const Dim &line) {
          b.prefetch(b.pointer(firstWeights, b.getI8Type(), line * kCacheLine), Cache::Level2);
        });
      });
      rows.pack(row, b.variable(firstRow + row, problem.rows), depthBlock * schedule.depthBlock);
    });
  }

  void emitPanel(const Dim &index) {
    panel = index;
    weights = weightsAt(panel * depthBlocks + depthBlock);
    Value next = weightsAt((panel + 1) * depthBlocks);
    if (depthBlocks > 1)
      next = b.selectPointer(b.holds(std::array{endPanel - 2 - panel}),
                             weightsAt((panel + 1) * depthBlocks + depthBlock),
                             b.selectPointer(b.holds(std::array{depthBlocks - 2 - depthBlock}),
                                             weightsAt(firstPanel * depthBlocks + depthBlock + 1),
                                             next));
    int64_t rounds = rows.steps / kTradedSteps;
    aheadStride = b.opaque(ceilDiv(blockBytes() / rounds, endTile - firstTile));
    b.loop(firstTile, endTile, tiles, [&](const Dim &tile) {
      ahead = b.pointer(next, b.getI8Type(), (tile - firstTile) * aheadStride * rounds);
      emitTile(tile);
    });
  }

  void emitTile(const Dim &tile) {
    Dim first = boundary(tile, tiles, problem.rows);
    height = b.variable(boundary(tile + 1, tiles, problem.rows) - first, schedule.tileRows + 1);
    tileRow = b.variable(first - firstRow, blockCapacity());
    auto forEachRow = [&](llvm::function_ref<void(const Dim &row, const Dim &position)> body) {
      b.loop(0, height, schedule.tileRows,
             [&](const Dim &row) { body(row, b.variable(first + row, problem.rows)); });
    };
    b.when({depthBlock + 1 - depthBlocks}, [&] {
      forEachRow([&](const Dim &, const Dim &position) {
        prefetchEpilogue(kernel, problem, 0, position, panel * width, width, rows.steps);
      });
    });

    Register isDirect(b, flag(true));
    Value failed = b.load(hasFailed, kBool, tile - firstTile, {});
    b.whenTrue(emitFunction(b, Function::Xor, kBool, {failed, flag(true)}), [&] {
      bool isEven = mod(problem.rows, schedule.tileRows) == 0;
      for (int64_t count = schedule.tileRows - (isEven ? 0 : 1); count <= schedule.tileRows;
           ++count)
        b.when({height - count, count - height}, [&] {
          forPanelWidth([&](const Dim &, int64_t active) {
            isDirect.set(multiplyTraded(count, ceilDiv(active, schedule.lanes).constant()));
          });
        });
    });
    b.whenTrue(isDirect.get(), [&] {
      b.store(flag(true), hasFailed, kBool, tile - firstTile, {});
      multiplyDirectly(problem.rows.isConstant() ? schedule.tileRows : 1);
    });
    forPanelWidth([&](const Dim &firstColumn, int64_t active) {
      forEachRow([&](const Dim &row, const Dim &position) {
        finishRow(row, position, firstColumn, active);
      });
    });
  }

  /// Runs `round` on pointers to each four steps of the rows and of the weights.
  void forEachRound(llvm::function_ref<void(Value input, Value weights)> round) {
    Lookahead lookahead(b, ahead, aheadStride,
                        kTradedSteps * width * kFloat32.bytes /
                            fewestTiles(tiles, schedule.tilesPerBlock));
    Value start = rows.startOf(tileRow);
    b.loop(rows.steps / kTradedSteps, [&](const Dim &i) {
      lookahead.advance();
      round(b.pointer(start, b.getF32Type(), i * kTradedSteps),
            b.pointer(weights, b.getF32Type(), i * kTradedSteps * width));
    });
  }

  void keep(const RegisterTile &sums) {
    sums.forEach([&](int64_t row, int64_t vector) {
      storeVector(sums.at(row, vector).get(), results, row * width + vector * schedule.lanes);
    });
  }

  /// Returns whether the tile must be computed again.
  Value multiplyTraded(int64_t count, int64_t vectors) {
    auto trades = [&](int64_t row, int64_t vector) {
      int64_t later = (count - row) * vectors - vector;
      return tradedAmong(later + 1, kernel.target) > tradedAmong(later, kernel.target);
    };
    RegisterTile sums(b, vectorType, count, vectors);
    Value corrections = kernel.body.bufferOf(kernel.fusion.getBody()->getArgument(
        problem.op->getAttrOfType<mlir::IntegerAttr>(kTraded).getInt()));
    sums.forEach([&](int64_t row, int64_t vector) {
      Dim column = (depthBlock * panels + panel) * width + vector * schedule.lanes;
      if (trades(row, vector))
        sums.at(row, vector)
            .set(apply(Function::Add, rows.correctionOf(tileRow + row),
                       loadVector(corrections, column)));
    });
    forEachRound([&](Value input, Value factors) {
      for (int64_t k = 0; k < kTradedSteps; k += 2)
        sums.addTradedProducts(
            [&](int64_t row, int64_t step) {
              return b.load(input, kFloat32, row * rows.pitch + k + step, {});
            },
            [&](int64_t vector, int64_t step) {
              return loadVector(factors, (k + step) * width + vector * schedule.lanes);
            },
            k == 0 ? Function::Add : Function::Sub, trades);
    });
    keep(sums);

    // NaN fails the comparison, whether in a result or in the floor.
    Value isClear = flag(true);
    for (int64_t row = 0; row < count; ++row) {
      Value squares = b.constant(vectorType, 0);
      for (Value sum : sums.get(row, 0, vectors))
        squares = emitMultiplyAdd(b, sum, sum, squares);
      Value floor = apply(Function::Mul, rows.floorOf(tileRow + row),
                          b.constant(b.getF32Type(), static_cast<double>(vectors)));
      isClear = emitFunction(b, Function::And, kBool,
                             {isClear, emitAcrossLanes(b, Function::Or, kBool,
                                                       apply(Function::Less, floor, squares))});
    }
    return emitFunction(b, Function::Xor, kBool, {isClear, flag(true)});
  }

  /// In the shortest tile that will do, from `count` rows up. Nothing reads its other rows.
  void multiplyDirectly(int64_t count) {
    auto multiply = [&] {
      RegisterTile sums(b, vectorType, count, schedule.tileVectors);
      forEachRound([&](Value input, Value factors) {
        for (int64_t k = 0; k < kTradedSteps; ++k)
          sums.addProducts(
              [&](int64_t row) { return b.load(input, kFloat32, row * rows.pitch + k, {}); },
              [&](int64_t vector) {
                return loadVector(factors, k * width + vector * schedule.lanes);
              });
      });
      keep(sums);
    };
    b.when({count - height}, multiply,
           [&] { multiplyDirectly(std::min(2 * count, schedule.tileRows)); });
  }

  void finishRow(const Dim &row, const Dim &position, const Dim &firstColumn, int64_t active) {
    Value factor = rows.factorOf(tileRow + row);
    for (int64_t i = 0; i < active; i += schedule.lanes) {
      Lanes lanes = b.lanes(schedule.lanes, active - i);
      Index index = problem.resultIndex(0, position, firstColumn + i + lanes.lane);
      // The column's scale comes first, as the row's may be large enough to overflow alone.
      Value scaled = apply(Function::Mul, loadVector(results, row * width + i),
                           kernel.body.valueAt(scaling->getOperand(1), index, lanes));
      Value sum = apply(Function::Mul, scaled, factor);
      Dim slot = ((panel - firstPanel) * blockCapacity() + tileRow + row) * width + i;
      if (depthBlocks > 1)
        sum = b.choose(
            b.holds(std::array{depthBlock - 1}), vectorType,
            [&] { return apply(Function::Add, loadVector(partialSums, slot), sum); },
            [&] { return sum; });
      b.when(
          {depthBlock + 1 - depthBlocks},
          [&] {
            kernel.body.provide(scaling->getResult(0), sum);
            kernel.body.storeResults(index, lanes);
          },
          [&] { storeVector(sum, partialSums, slot); });
    }
  }

  KernelContext &kernel;
  CpuBuilder &b;
  const Product problem;
  const TradedSchedule schedule;
  TradedRows rows;
  const int64_t width, columns, panels, depthBlocks;
  const Dim tiles, blocks;
  mlir::Type vectorType;
  /// Multiplies the product by its columns' scales.
  mlir::Operation *scaling;
  /// On the stack: [row][column], [tile] and [panel][row][column].
  Value results, hasFailed, partialSums;

  // Where the enclosing loops are. `tileRow` counts from `firstRow`.
  Dim firstTile, endTile, firstRow, firstPanel, endPanel, depthBlock, panel, tileRow, height;
  Value weights;
  /// The tile's share of the next block of weights.
  Value ahead;
  Dim aheadStride;
};

} // namespace

std::string emitTradedProduct(KernelContext &kernel) { return TradedKernel(kernel).emit(); }

} // namespace opweave::cpu
