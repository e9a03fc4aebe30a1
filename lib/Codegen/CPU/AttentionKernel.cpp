// The skeleton for attention. A task is a block of queries, and lanes run along those, so the
// softmax needs no work across lanes and the keys need no packing.
//
//   turn the queries, so that each step of depth is a vector of them
//   for each block of keys
//     turn the biases and masks that lie along the keys
//     scores = f(keys x queries), and their maximum so far
//     weights = exp(scores - maximum), and their sum so far
//     totals = totals, rescaled to the new maximum, + weights x values
//   result = totals / sum
//
// A few queries that are left over, or that are all there are, go one at a time.
#include "Schedule.h"
#include "SingleQuery.h"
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
/// A vector of queries takes about as long as one in this many of them would, each on its own.
constexpr int64_t kLanesPerSingleQuery = 4;
/// Bounds the stack.
constexpr size_t kMaxTurnedBiases = 4;

/// An operand of the scores that does not come from the product.
struct Bias {
  Value value;
  /// In the variables of `Attention::weightsIndex`.
  Index index;
  /// On the stack, as [key][query].
  Value memory;
};

/// Tells whether `read` comes from the product. If so, adds its operands that do not.
bool findBiases(const Attention &attention, const Read &read, std::vector<Bias> &biases) {
  auto op = read.value.getDefiningOp<IndexedOp>();
  if (!op)
    return read.value.getDefiningOp() == attention.scoring;
  VariableSource unused;
  std::vector<Read> reads = op.getReads(read.index, unused), others;
  for (const Read &operand : reads)
    if (!findBiases(attention, operand, biases))
      others.push_back(operand);
  if (others.size() == reads.size())
    return false;
  for (const Read &other : others)
    biases.push_back({other.value, other.index});
  return true;
}

/// The biases whose lanes would each read another row.
std::vector<Bias> biasesToTurn(const Attention &attention) {
  std::vector<Bias> found, chosen;
  findBiases(attention, {attention.scores, attention.scoresIndex}, found);
  const Dim &query = attention.weightsIndex.end()[-2], &key = attention.weightsIndex.back();
  for (const Bias &bias : found) {
    Read stored = resolveView(bias.value, bias.index);
    ElementType element = typeOf(stored.value).getElement();
    Dim offset = typeOf(stored.value).getOffset(stored.index);
    auto isOfIt = [&](const Bias &other) { return other.value == bias.value; };
    bool hasOneIndex = bias.value.hasOneUse() && llvm::all_of(found, [&](const Bias &other) {
                         return !isOfIt(other) || other.index == bias.index;
                       });
    // An axis that may broadcast at run time has a stride of 0 or 1.
    if (hasOneIndex && (element == kFloat32 || element.isBool()) && offset.uses(query) &&
        offset.strideAlong(query) != Dim(1) && estimate(offset.strideAlong(key).value_or(0)) == 1 &&
        chosen.size() < kMaxTurnedBiases && llvm::none_of(chosen, isOfIt))
      chosen.push_back(bias);
  }
  return chosen;
}

class AttentionKernel {
public:
  AttentionKernel(KernelContext &kernel, Attention attention)
      : kernel(kernel), b(kernel.b), attention(attention), problem(attention.mixing),
        schedule(scheduleAttention(attention, kernel.target)), width(schedule.lanes),
        depth(shapeOf(attention.scoring.getInput()).back().constant()),
        totalsWidth(ceilDiv(problem.columns, width).constant() * width),
        vectorType(b.registerType(kFloat32, width)), biases(biasesToTurn(attention)) {}

  std::string emit() {
    int64_t most = schedule.queryVectors * width;
    queries = b.stackArray(b.getF32Type(), ceilDiv(depth, width).constant() * width * most);
    weights = b.stackArray(b.getF32Type(), schedule.keyBlock * most);
    totals = b.stackArray(b.getF32Type(), most * totalsWidth);
    factors = b.stackArray(b.getF32Type(), most);
    for (Bias &bias : biases)
      bias.memory = b.stackArray(b.getF32Type(), schedule.keyBlock * most);
    kernel.forEachTask({problem.batches, ceilDiv(problem.rows, most)}, [&](const Index &task) {
      batch = b.variable(task[0], problem.batches);
      Dim whole = floorDiv(problem.rows, most), rest = problem.rows - whole * most;
      auto emitRest = [&] {
        Dim restVectors = ceilDiv(rest - width / kLanesPerSingleQuery, width);
        b.loop(restVectors, [&](const Dim &i) {
          emitQueries(whole * most + i * width, 1, min(rest - i * width, width));
        });
        b.loop(whole * most + restVectors * width, problem.rows, problem.rows,
               [&](const Dim &row) { emitSingleQuery(kernel, attention, batch, row); });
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
      for (const Bias &bias : biases)
        turnBias(bias);
      b.loop(ceilDiv(keyCount, schedule.tileKeys),
             [&](const Dim &tile) { score(tile, softmaxes); });
      weigh(softmaxes);
      mixValues();
    });
    for (int64_t v = 0; v < vectors; ++v)
      storeVector(softmaxes[v].sum.get(), factors, v * width);
    b.loop(active, [&](const Dim &row) { finish(row); });
  }

  using RowAt = llvm::function_ref<Value(const Dim &row, const Dim &position, const Lanes &)>;

  /// Copies `count` elements of each query's row into `memory`, as [position][query].
  void turn(const Dim &count, Value memory, RowAt rowAt) {
    b.loop(vectors, [&](const Dim &v) {
      b.vectorLoop(
          count, width, 0, ceilDiv(count, width), [&](const Dim &position, const Lanes &lanes) {
            std::vector<Value> square;
            for (int64_t i = 0; i < width; ++i) {
              // Past the end, the last query stands in.
              Dim row = firstRow + (active == rowCount() ? v * width + i : min(i, active - 1));
              square.push_back(
                  b.splat(rowAt(b.variable(row, problem.rows), position, lanes), width));
            }
            emitTransposition(b, square);
            for (int64_t i = 0; i < width; ++i)
              storeVector(square[i], memory, (position - lanes.lane + i) * rowCount() + v * width);
          });
    });
  }

  void turnQueries() {
    turn(depth, queries, [&](const Dim &row, const Dim &step, const Lanes &lanes) {
      Index index = attention.inScoring(problem.resultIndex(batch, row, 0));
      index.back() = step;
      return kernel.body.valueAt(attention.scoring.getInput(), index, lanes);
    });
  }

  void turnBias(const Bias &bias) {
    turn(keyCount, bias.memory, [&](const Dim &row, const Dim &key, const Lanes &lanes) {
      Index index = attention.at(bias.index, problem.resultIndex(batch, row, firstKey + key));
      return emitCast(b, kernel.body.valueAt(bias.value, index, lanes),
                      typeOf(bias.value).getElement(), kFloat32);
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
      for (const Bias &bias : biases) {
        Value turned = loadVector(bias.memory, (keys[i] - firstKey) * rowCount() + v * width);
        kernel.body.provide(bias.value,
                            emitCast(b, turned, kFloat32, typeOf(bias.value).getElement()));
      }
      Index index = problem.resultIndex(batch, firstRow + v * width + lanes.lane, keys[i]);
      Value value = kernel.body.valueAt(attention.scores, attention.inScores(index), lanes);
      storeVector(value, weights, (tile * schedule.tileKeys + i) * rowCount() + v * width);
      softmaxes[v].see(value);
    });
    for (const Bias &bias : biases)
      kernel.body.forget(bias.value);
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
  std::vector<Bias> biases;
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
