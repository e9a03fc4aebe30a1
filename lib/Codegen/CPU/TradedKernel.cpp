// The skeleton for products that trade multiplications for additions.
//
//   for each block of depth
//     pack the block's rows, through the prologue if there is one
//     for each panel of the pass, which is decoded to the stack if it is coded, and each tile
//       tile = the corrections + the traded products
//       if a row is out of range, or all its results are so small that rounding matters:
//         tile = the direct products
//       undo the scaling, and keep the partial sums or finish them through the epilogue
#include "CodedLoops.h"
#include "CodedPanel.h"
#include "Prefetch.h"
#include "Traded.h"
#include "TradedTile.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

/// With more, packing is too small a part to repay a prefetch in every round.
constexpr int64_t kFewPanels = 6;

class TradedKernel {
public:
  explicit TradedKernel(KernelContext &kernel)
      : kernel(kernel), b(kernel.b), problem(kernel.fusion.getContraction()),
        schedule(scheduleTraded(problem, kernel.target).value()), rows(kernel, problem, schedule),
        width(schedule.panelWidth()), columns(problem.columns.constant()),
        panels(ceilDiv(columns, width).constant()),
        depthBlocks(problem.depth.constant() / schedule.depthBlock),
        blocks(schedule.blocksIn(problem.rows)),
        vectorType(b.registerType(kFloat32, schedule.lanes)), scaling(*problem.op->user_begin()),
        coded(CodedWeights::of(problem.op)) {}

  std::string emit() {
    results = b.stackArray(b.getF32Type(), schedule.tileRows * width);
    areInRange = b.stackArray(b.getI8Type(), schedule.tilesPerBlock);
    if (coded)
      decoded = b.stackArray(b.getF32Type(), rows.steps * width);
    if (depthBlocks > 1)
      partialSums = b.stackArray(b.getF32Type(), schedule.panelsPerPass * blockCapacity() * width);
    tiles = b.variable(schedule.tilesPerBlockOf(problem.rows), schedule.tilesPerBlock + 1);
    kernel.taskCount = blocks * schedule.groupsIn(problem.rows, panels);
    groups = b.variable(schedule.groupsIn(problem.rows, panels), panels + 1);
    b.loop(floorDiv(kernel.firstTask, groups), ceilDiv(kernel.endTask, groups), blocks,
           [&](const Dim &index) { emitBlock(index); });
    return fmt::format("{} {}{}x{}, traded", problem.op->getName().stripDialect().str(),
                       coded ? coded->describe() + " " : "", schedule.tileRows, width);
  }

private:
  /// Where part `i` starts, if `total` is cut evenly into `parts`.
  Dim boundary(const Dim &i, const Dim &parts, const Dim &total) {
    return b.variable(floorDiv(i * total, parts), total + 1);
  }
  int64_t blockCapacity() const { return schedule.tilesPerBlock * schedule.tileRows; }
  /// Of the weights as they are stored.
  int64_t stepBytes() const { return width * (coded ? coded->word.bits : 8 * kFloat32.bytes) / 8; }
  int64_t blockBytes() const { return rows.steps * stepBytes(); }
  Value flag(bool value) { return b.integer(b.getI1Type(), value); }
  Value both(Value x, Value y) { return emitFunction(b, Function::And, kBool, {x, y}); }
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
    return b.pointer(kernel.body.bufferOf(coded ? coded->words : problem.op->getOperand(1)),
                     b.getI8Type(), position * blockBytes());
  }

  /// Where a tile of this block starts among all rows.
  Dim startOf(const Dim &tile) {
    return boundary(block * tiles + tile, blocks * tiles, problem.rows);
  }

  void emitBlock(const Dim &index) {
    block = index;
    firstRow = startOf(0);
    Dim first = boundary(max(kernel.firstTask - block * groups, 0), groups, panels);
    Dim end = boundary(min(kernel.endTask - block * groups, groups), groups, panels);
    if (!coded)
      return emitPasses(first, end);
    emitByRows(kernel, width, first, end, blockCapacity(),
               [&](const Dim &) { emitPasses(first, end); });
  }

  void emitPasses(const Dim &first, const Dim &end) {
    Dim count = b.variable(end - first, panels + 1);
    Dim passes = schedule.panelsPerPass == panels ? 1 : ceilDiv(count, schedule.panelsPerPass);
    b.loop(passes, [&](const Dim &pass) {
      firstPanel = first + boundary(pass, passes, count);
      endPanel = first + boundary(pass + 1, passes, count);
      b.loop(depthBlocks, [&](const Dim &next) {
        depthBlock = next;
        packRows();
        b.loop(firstPanel, endPanel, panels, [&](const Dim &each) { emitPanel(each); });
      });
    });
  }

  void packRows() {
    // Nothing else could fetch the first weights ahead of their use.
    Value firstWeights = weightsAt(firstPanel * depthBlocks);
    int64_t lines = blockBytes() / kCacheLine;
    int64_t linesPerRow = std::min(lines / blockCapacity(), rows.steps / schedule.lanes);
    b.loop(0, tiles, schedule.tilesPerBlock, [&](const Dim &tile) {
      Register isInRange(b, flag(true));
      b.loop(startOf(tile), startOf(tile + 1), problem.rows, [&](const Dim &position) {
        Dim row = b.variable(position - firstRow, blockCapacity());
        b.when({0 - depthBlock}, [&] {
          b.loop(row * linesPerRow, (row + 1) * linesPerRow, lines, [&](const Dim &line) {
            b.prefetch(b.pointer(firstWeights, b.getI8Type(), line * kCacheLine), Cache::Level2);
          });
        });
        isInRange.set(
            both(isInRange.get(), rows.pack(row, position, depthBlock * schedule.depthBlock)));
      });
      b.store(isInRange.get(), areInRange, kBool, tile, {});
    });
  }

  void emitPanel(const Dim &index) {
    panel = index;
    weights = coded ? decoded : weightsAt(panel * depthBlocks + depthBlock);
    if (coded) {
      int64_t words = rows.steps / coded->word.length();
      CodedPanel(kernel, *coded, width, panel)
          .decodeTo(decoded, depthBlock * words, words, /*ahead=*/depthBlocks * words);
    }
    Value next = weightsAt((panel + 1) * depthBlocks);
    if (depthBlocks > 1)
      next = b.selectPointer(b.holds(std::array{endPanel - 2 - panel}),
                             weightsAt((panel + 1) * depthBlocks + depthBlock),
                             b.selectPointer(b.holds(std::array{depthBlocks - 2 - depthBlock}),
                                             weightsAt(firstPanel * depthBlocks + depthBlock + 1),
                                             next));
    int64_t rounds = rows.steps / kTradedSteps;
    aheadStride = b.opaque(ceilDiv(blockBytes() / rounds, tiles));
    b.loop(0, tiles, schedule.tilesPerBlock, [&](const Dim &tile) {
      ahead = b.pointer(next, b.getI8Type(), tile * aheadStride * rounds);
      emitTile(tile);
    });
  }

  void emitTile(const Dim &tile) {
    Dim first = startOf(tile);
    height = b.variable(startOf(tile + 1) - first, schedule.tileRows + 1);
    tileRow = b.variable(first - firstRow, blockCapacity());
    auto forEachRow = [&](llvm::function_ref<void(const Dim &row, const Dim &position)> body) {
      b.loop(0, height, schedule.tileRows,
             [&](const Dim &row) { body(row, b.variable(first + row, problem.rows)); });
    };
    b.when({depthBlock + 1 - depthBlocks}, [&] {
      forEachRow([&](const Dim &, const Dim &position) {
        prefetchEpilogue(kernel, problem, 0, position, panel * width, width);
      });
    });

    findNextInput(first);
    // Under half its height, a tile waits for its sums' latency, and gains nothing by trading.
    int64_t lowest = problem.rows.isConstant() ? floorDiv(problem.rows, blocks * tiles).constant()
                                               : (schedule.tileRows + 1) / 2;
    Register isDone(b, flag(false));
    b.whenTrue(b.load(areInRange, kBool, tile, {}), [&] {
      for (int64_t count = lowest; count <= schedule.tileRows; ++count)
        b.when({height - count, count - height}, [&] { isDone.set(multiplyTraded(count)); });
    });
    b.whenTrue(emitFunction(b, Function::Xor, kBool, {isDone.get(), flag(true)}),
               [&] { multiplyDirectly(problem.rows.isConstant() ? schedule.tileRows : 1); });

    auto finish = [&](const Dim &firstColumn, int64_t active) {
      forEachRow([&](const Dim &row, const Dim &position) {
        finishRow(row, position, firstColumn, active);
      });
    };
    int64_t whole = columns / width;
    b.when(
        {whole - 1 - panel}, [&] { finish(b.variable(panel, whole) * width, width); },
        [&] { finish(whole * width, columns % width); });
  }

  /// Packing would wait for its input, so the last panels before it each fetch a few rows of that
  /// for each tile.
  void findNextInput(const Dim &first) {
    if (product(problem.taps) != 1 || panels > kFewPanels)
      return;
    VariableSource probes;
    Dim row = probes.next(problem.rows), k = probes.next(problem.depth);
    Read input = problem.inputRead(0, row, Index(problem.taps.size()), k);
    std::optional<Read> source = largestInputRead(input.value, input.index, probes);
    if (!source || typeOf(source->value).getElement() != kFloat32)
      return;
    Dim offset = typeOf(source->value).getOffset(source->index);
    // A lookup or a reduction on the way adds a variable of its own.
    Dim rest = offset.substitute(row, 0).substitute(k, 0);
    auto withoutVariables = [](const Dim::Atom &leaf) {
      return leaf.kind == Dim::Kind::Variable ? std::optional<Dim>(0) : std::nullopt;
    };
    if (offset.strideAlong(k) != Dim(1) || rest != rest.substitute(withoutVariables))
      return;
    Dim later = min(endPanel - 1 - panel, (schedule.tileRows - 1) / kTradedSteps);
    Dim wraps = floorDiv(depthBlock + 1, depthBlocks);
    Dim position = b.variable(
        min(first + later * kTradedSteps + wraps * (startOf(tiles) - firstRow), problem.rows - 1),
        problem.rows);
    auto offsetAt = [&](const Dim &at) {
      return b.opaque(offset.substitute(row, at).substitute(
          k, (depthBlock + 1 - wraps * depthBlocks) * schedule.depthBlock));
    };
    Dim start = offsetAt(position);
    nextInput = b.pointer(kernel.body.bufferOf(source->value), b.getF32Type(), start);
    nextInputPitch = b.opaque(offsetAt(min(position + 1, problem.rows - 1)) - start);
  }

  /// Runs `round` on pointers to each four steps of the rows and of the weights.
  void forEachRound(llvm::function_ref<void(Value input, Value weights)> round) {
    int64_t roundBytes = kTradedSteps * stepBytes();
    Lookahead lookahead(b, ahead, aheadStride,
                        roundBytes / fewestTiles(blocks * tiles, schedule.tilesPerBlock),
                        tiles.isConstant() ? 0 : roundBytes);
    Value start = rows.startOf(tileRow);
    b.loop(rows.steps / kTradedSteps, [&](const Dim &i) {
      lookahead.advance();
      if (nextInput)
        b.prefetch(b.pointer(nextInput, b.getF32Type(),
                             b.opaque(mod(i, kTradedSteps)) * nextInputPitch + i * kTradedSteps),
                   Cache::Level2);
      round(b.pointer(start, b.getF32Type(), i * kTradedSteps),
            b.pointer(weights, b.getF32Type(), i * kTradedSteps * width));
    });
  }

  void keep(const RegisterTile &sums) {
    sums.forEach([&](int64_t row, int64_t vector) {
      storeVector(sums.at(row, vector).get(), results, row * width + vector * schedule.lanes);
    });
  }

  /// Returns whether the results are accurate.
  Value multiplyTraded(int64_t count) {
    int64_t vectors = schedule.tileVectors;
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
      auto scalarAt = [&](int64_t row, int64_t k) {
        return b.load(input, kFloat32, row * rows.pitch + k, {});
      };
      auto vectorAt = [&](int64_t vector, int64_t k) {
        return loadVector(factors, k * width + vector * schedule.lanes);
      };
      addTradedProducts(b, sums, count, vectors, {scalarAt, vectorAt}, trades);
    });
    keep(sums);

    Value isClear = flag(true);
    for (int64_t row = 0; row < count; ++row) {
      Value squares = b.constant(vectorType, 0);
      for (Value sum : sums.get(row, 0, vectors))
        squares = emitMultiplyAdd(b, sum, sum, squares);
      Value floor = apply(Function::Mul, rows.floorOf(tileRow + row),
                          b.constant(b.getF32Type(), static_cast<double>(vectors)));
      isClear = both(
          isClear, emitAcrossLanes(b, Function::Or, kBool, apply(Function::Less, floor, squares)));
    }
    return isClear;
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
           [&] { multiplyDirectly(std::min(count + (count + 1) / 2, schedule.tileRows)); });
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
  const Dim blocks;
  /// In each block.
  Dim tiles, groups;
  mlir::Type vectorType;
  /// Multiplies the product by its columns' scales.
  mlir::Operation *scaling;
  const std::optional<CodedWeights> coded;
  /// On the stack: [row][column], [tile], [panel][row][column] and [step][column].
  Value results, areInRange, partialSums, decoded;

  // Where the enclosing loops are. `tileRow` counts from `firstRow`.
  Dim block, firstRow, firstPanel, endPanel, depthBlock, panel, tileRow, height;
  Value weights;
  /// The tile's share of the next block of weights.
  Value ahead;
  Dim aheadStride;
  /// The rows that it prefetches for the next packing, or null.
  Value nextInput;
  Dim nextInputPitch;
};

} // namespace

std::string emitTradedProduct(KernelContext &kernel) { return TradedKernel(kernel).emit(); }

} // namespace opweave::cpu
