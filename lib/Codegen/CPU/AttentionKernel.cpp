// The skeleton for attention. A task is a block of queries, and lanes run along those, so the
// softmax needs no work across lanes and the keys need no packing.
//
//   turn the queries, so that each step of depth is a vector of them
//   for each block of keys
//     scores = f(keys x queries), and their maximum so far
//     weights = exp(scores - maximum), and their sum so far
//     totals = totals, rescaled to the new maximum, + weights x values
//   result = totals / sum
#include "Schedule.h"
#include "Skeletons.h"
#include "opweave/Codegen/OnlineSoftmax.h"
#include "opweave/Codegen/RegisterTile.h"
#include "opweave/Dialect/KernelForms.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kUnroll = 4;

class AttentionKernel {
public:
  AttentionKernel(KernelContext &kernel, Attention attention)
      : kernel(kernel), b(kernel.b), attention(attention), problem(attention.mixing),
        schedule(scheduleAttention(attention, kernel.target)), width(schedule.lanes),
        depth(shapeOf(attention.scoring.getInput()).back().constant()),
        totalsWidth(ceilDiv(problem.columns, width).constant() * width),
        vectorType(b.registerType(kFloat32, width)) {}

  std::string emit() {
    int64_t most = schedule.queryVectors * width;
    queries = b.stackArray(b.getF32Type(), depth * most);
    weights = b.stackArray(b.getF32Type(), schedule.keyBlock * most);
    totals = b.stackArray(b.getF32Type(), most * totalsWidth);
    factors = b.stackArray(b.getF32Type(), most);
    kernel.forEachTask({problem.batches, ceilDiv(problem.rows, most)}, [&](const Index &task) {
      batch = b.variable(task[0], problem.batches);
      Dim whole = floorDiv(problem.rows, most), rest = problem.rows - whole * most;
      auto emitRest = [&] {
        b.loop(ceilDiv(rest, width), [&](const Dim &i) {
          emitQueries(whole * most + i * width, 1, min(rest - i * width, width));
        });
      };
      b.when(
          {whole - 1 - task[1]},
          [&] { emitQueries(b.variable(task[1], whole) * most, schedule.queryVectors, most); },
          emitRest);
    });
    return fmt::format("attention {}x{}", most, schedule.keyBlock);
  }

private:
  Value loadVector(Value memory, const Dim &offset) {
    return b.load(memory, kFloat32, offset + all.lane, all);
  }
  void storeVector(Value value, Value memory, const Dim &offset) {
    b.store(value, memory, kFloat32, offset + all.lane, all);
  }
  int64_t rowCount() const { return vectors * width; }

  /// Runs `step` for each of [0, count).
  void unrolled(const Dim &count, KernelBuilder::Body step) {
    Dim rounds = floorDiv(count, kUnroll);
    b.loop(rounds, [&](const Dim &round) {
      for (int64_t i = 0; i < kUnroll; ++i)
        step(round * kUnroll + i);
    });
    b.loop(rounds * kUnroll, count, count, step);
  }

  void emitQueries(const Dim &first, int64_t vectorCount, const Dim &activeRows) {
    firstRow = first;
    vectors = vectorCount;
    active = activeRows.isConstant() ? activeRows : b.variable(activeRows, width + 1);
    all = b.lanes(width, width);
    turnQueries();
    b.loop(rowCount() * totalsWidth / width,
           [&](const Dim &i) { storeVector(b.constant(vectorType, 0), totals, i * width); });
    std::vector<OnlineSoftmax> softmaxes;
    for (int64_t v = 0; v < vectors; ++v)
      softmaxes.emplace_back(b, vectorType);
    Dim blocks = ceilDiv(problem.depth, schedule.keyBlock);
    b.loop(blocks, [&](const Dim &block) {
      firstKey = block * schedule.keyBlock;
      keyCount =
          b.variable(min(problem.depth - firstKey, schedule.keyBlock), schedule.keyBlock + 1);
      b.loop(ceilDiv(keyCount, schedule.tileKeys),
             [&](const Dim &tile) { score(tile, softmaxes); });
      weigh(softmaxes);
      mixValues();
    });
    for (int64_t v = 0; v < vectors; ++v)
      storeVector(softmaxes[v].sum.get(), factors, v * width);
    b.loop(active, [&](const Dim &row) { finish(row); });
  }

  void turnQueries() {
    b.loop(vectors, [&](const Dim &v) {
      b.vectorLoop(
          depth, width, 0, ceilDiv(depth, width), [&](const Dim &step, const Lanes &lanes) {
            std::vector<Value> square;
            for (int64_t i = 0; i < width; ++i) {
              // Past the end, the last query stands in.
              Dim row = firstRow + (active == rowCount() ? v * width + i : min(i, active - 1));
              Index index =
                  attention.inScoring(problem.resultIndex(batch, b.variable(row, problem.rows), 0));
              index.back() = step;
              square.push_back(
                  b.splat(kernel.body.valueAt(attention.scoring.getInput(), index, lanes), width));
            }
            emitTransposition(b, square);
            for (int64_t i = 0; i < (lanes.mask ? depth % width : width); ++i)
              storeVector(square[i], queries, (step - lanes.lane + i) * rowCount() + v * width);
          });
    });
  }

  void score(const Dim &tile, std::span<const OnlineSoftmax> softmaxes) {
    // Past the end, the last key stands in, which leaves the maximum as it is.
    bool isEven = mod(problem.depth, schedule.tileKeys) == 0;
    Index keys;
    for (int64_t i = 0; i < schedule.tileKeys; ++i) {
      Dim key = firstKey + tile * schedule.tileKeys + i;
      keys.push_back(isEven ? key : b.variable(min(key, problem.depth - 1), problem.depth));
    }
    RegisterTile products(b, vectorType, schedule.tileKeys, vectors);
    unrolled(depth, [&](const Dim &step) {
      products.addProducts(
          [&](int64_t i) {
            Index index = attention.inKeys(problem.resultIndex(batch, 0, keys[i]), step);
            return kernel.body.valueAt(attention.scoring.getWeights(), index, {});
          },
          [&](int64_t v) { return loadVector(queries, step * rowCount() + v * width); });
    });
    Lanes lanes = b.lanes(width, active);
    products.forEach([&](int64_t i, int64_t v) {
      kernel.body.provide(attention.scoring, products.at(i, v).get());
      Index index = problem.resultIndex(batch, firstRow + v * width + lanes.lane, keys[i]);
      Value value = kernel.body.valueAt(attention.scores, attention.inScores(index), lanes);
      storeVector(value, weights, (tile * schedule.tileKeys + i) * rowCount() + v * width);
      softmaxes[v].see(value);
    });
  }

  void weigh(std::span<OnlineSoftmax> softmaxes) {
    for (int64_t v = 0; v < vectors; ++v)
      storeVector(softmaxes[v].rescale(), factors, v * width);
    b.loop(keyCount, [&](const Dim &key) {
      for (int64_t v = 0; v < vectors; ++v) {
        Dim offset = key * rowCount() + v * width;
        storeVector(softmaxes[v].weigh(loadVector(weights, offset)), weights, offset);
      }
    });
  }

  void mixValues() {
    int64_t panel = schedule.valueVectors * width, columns = problem.columns.constant();
    auto mixPanel = [&](const Dim &firstColumn, int64_t count) {
      b.loop(ceilDiv(active, schedule.tileQueries),
             [&](const Dim &tile) { mixTile(tile * schedule.tileQueries, firstColumn, count); });
    };
    b.loop(columns / panel, [&](const Dim &i) { mixPanel(i * panel, panel); });
    if (columns % panel != 0)
      mixPanel(columns / panel * panel, columns % panel);
  }

  void mixTile(const Dim &row, const Dim &firstColumn, int64_t columns) {
    RegisterTile tile(b, vectorType, schedule.tileQueries, ceilDiv(columns, width).constant());
    auto offsetOf = [&](int64_t i, int64_t v) {
      return (row + i) * totalsWidth + firstColumn + v * width;
    };
    tile.forEach([&](int64_t i, int64_t v) {
      tile.at(i, v).set(emitFunction(
          b, Function::Mul, kFloat32,
          {loadVector(totals, offsetOf(i, v)), b.load(factors, kFloat32, row + i, {})}));
    });
    unrolled(keyCount, [&](const Dim &key) {
      tile.addProducts(
          [&](int64_t i) { return b.load(weights, kFloat32, key * rowCount() + row + i, {}); },
          [&](int64_t v) {
            Lanes lanes = b.lanes(width, columns - v * width);
            Index index = problem.weightsIndex(batch, firstColumn + v * width + lanes.lane, {},
                                               firstKey + key);
            return kernel.body.valueAt(attention.mixing.getWeights(), index, lanes);
          });
    });
    tile.forEach(
        [&](int64_t i, int64_t v) { storeVector(tile.at(i, v).get(), totals, offsetOf(i, v)); });
  }

  void finish(const Dim &row) {
    Normalizer normalize(b, b.load(factors, kFloat32, row, {}), problem.depth, attention.zeroesNan);
    Dim position = b.variable(firstRow + row, problem.rows);
    b.vectorLoop(problem.columns, width, 0, totalsWidth / width,
                 [&](const Dim &column, const Lanes &lanes) {
                   Value total = b.load(totals, kFloat32, row * totalsWidth + column, lanes);
                   kernel.body.provide(attention.mixing, normalize(total));
                   kernel.body.storeResults(problem.resultIndex(batch, position, column), lanes);
                 });
  }

  KernelContext &kernel;
  CpuBuilder &b;
  Attention attention;
  /// The second product: its rows are queries, and its depth is the keys.
  Product problem;
  AttentionSchedule schedule;
  int64_t width, depth, totalsWidth;
  mlir::Type vectorType;
  /// On the stack: [depth][query], [key][query], [query][column] and [query].
  Value queries, weights, totals, factors;

  // Where the enclosing loops are.
  Dim batch, firstRow, active, firstKey, keyCount;
  int64_t vectors = 0;
  Lanes all;
};

} // namespace

std::string emitAttention(KernelContext &kernel, const Attention &attention) {
  return AttentionKernel(kernel, attention).emit();
}

} // namespace opweave::cpu
