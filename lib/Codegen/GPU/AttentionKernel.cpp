// The skeleton for attention. A workgroup takes a block of queries, and a team of threads each one.
// For each block of keys, the members score some keys each, agree on the maximum, pass their
// weights through shared memory, and add to some columns of the result each.
#include "TileCopy.h"
#include "opweave/Codegen/OnlineSoftmax.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Codegen/RegisterTile.h"
#include "opweave/Dialect/KernelForms.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace codegen;
using namespace weave;
using enum Function;
using mlir::Value;

/// A team lies within any subgroup.
constexpr int64_t kQueries = 16, kTeam = 8, kKeys = 32, kKeysPerThread = kKeys / kTeam;

int64_t inWholeQuads(const Dim &count) { return ceilDiv(count, kQuad).constant() * kQuad; }

class AttentionKernel {
public:
  AttentionKernel(KernelContext &kernel, Attention attention)
      : kernel(kernel), b(kernel.b), attention(attention), problem(attention.mixing),
        depth(shapeOf(attention.scoring.getInput()).back()),
        columnsPerThread(ceilDiv(problem.columns, kTeam * kQuad).constant() * kQuad),
        queries(createTile(kQueries, inWholeQuads(depth))),
        keys(createTile(kKeys, std::max(queries.columns, columnsPerThread * kTeam))), values(keys),
        weights(createTile(kQueries, kKeys)) {
    keys.columns = queries.columns;
    values.columns = columnsPerThread * kTeam;
  }

  std::string emit() {
    Shape grid{problem.batches, ceilDiv(problem.rows, kQueries)};
    kernel.forEachWorkgroup(grid, kQueries * kTeam, [&](const Index &workgroup) {
      batch = workgroup[0];
      firstRow = workgroup[1] * kQueries;
      query = b.variable(floorDiv(kernel.thread, kTeam), kQueries);
      member = b.variable(mod(kernel.thread, kTeam), kTeam);
      // Teams past the last query repeat it, since all must meet at the barriers.
      row = b.variable(min(firstRow + query, problem.rows - 1), problem.rows);
      copy(queries, [&](const Dim &i, const Dim &step) {
        Read read{attention.scoring.getInput(),
                  attention.inScoring(problem.resultIndex(batch, firstRow + i, 0))};
        read.index.back() = step;
        return within(read, problem.rows - 1 - firstRow - i, depth - 1 - step);
      });
      OnlineSoftmax softmax(b, b.getF32Type());
      RegisterTile totals(b, b.getF32Type(), 1, columnsPerThread);
      b.loop(ceilDiv(problem.depth, kKeys), [&](const Dim &block) {
        firstKey = block * kKeys;
        mixValues(totals, weigh(softmax));
      });
      finish(totals, kernel.combineTeam(Add, kFloat32, softmax.sum.get(), kTeam));
    });
    return fmt::format("attention {}x{}", kQueries, kKeys);
  }

private:
  SharedTile createTile(int64_t rows, int64_t columns) {
    return {b.shared(b.getF32Type(), rows * (columns + kQuad), true), 0, rows, columns,
            columns + kQuad};
  }

  static Read within(Read read, const Dim &rowsLeft, const Dim &columnsLeft) {
    read.require(rowsLeft);
    read.require(columnsLeft);
    return read;
  }

  /// Waits until all have read what the tile held, and until it is full.
  void copy(const SharedTile &tile, TileCopy::Source source) {
    TileCopy copying(kernel, tile);
    b.barrier();
    copying.start(source);
    copying.finish();
    b.barrier();
  }

  Values score() {
    copy(keys, [&](const Dim &key, const Dim &step) {
      Read read{attention.scoring.getWeights(),
                attention.inKeys(problem.resultIndex(batch, 0, firstKey + key), step)};
      return within(read, problem.depth - 1 - firstKey - key, depth - 1 - step);
    });
    RegisterTile products(b, b.getF32Type(), 1, kKeysPerThread);
    b.unrolledLoop(queries.columns / kQuad, kQuad, [&](const Dim &quad) {
      Values q = b.loadShared(queries.memory, queries.offsetOf(query, quad * kQuad), kQuad);
      std::vector<Values> k;
      for (int64_t j = 0; j < kKeysPerThread; ++j)
        k.push_back(
            b.loadShared(keys.memory, keys.offsetOf(j * kTeam + member, quad * kQuad), kQuad));
      for (int64_t step = 0; step < kQuad; ++step)
        products.addProducts([&](int64_t) { return q[step]; },
                             [&](int64_t j) { return k[j][step]; });
    });
    Values scores;
    for (int64_t j = 0; j < kKeysPerThread; ++j) {
      Dim key = firstKey + j * kTeam + member;
      kernel.body.provide(attention.scoring, products.at(0, j).get());
      Register value(b, b.constant(b.getF32Type(), -std::numeric_limits<double>::infinity()));
      b.when({problem.depth - 1 - key}, [&] {
        Index index = attention.inScores(problem.resultIndex(batch, row, key));
        value.set(kernel.body.valueAt(attention.scores, index, {}));
      });
      scores.push_back(value.get());
    }
    return scores;
  }

  /// Returns the factor for the totals so far.
  Value weigh(OnlineSoftmax &softmax) {
    Values scores = score();
    for (Value value : scores)
      softmax.see(value);
    softmax.maximum.set(kernel.combineTeam(Max, kFloat32, softmax.maximum.get(), kTeam));
    Value factor = softmax.rescale();
    for (int64_t j = 0; j < kKeysPerThread; ++j)
      b.storeShared({softmax.weigh(scores[j])}, weights.memory,
                    weights.offsetOf(query, j * kTeam + member));
    return factor;
  }

  Dim columnOf(int64_t j) const { return j * kTeam + member * kQuad; }

  void mixValues(const RegisterTile &totals, Value factor) {
    copy(values, [&](const Dim &key, const Dim &column) {
      Read read{attention.mixing.getWeights(),
                problem.weightsIndex(batch, column, {}, firstKey + key)};
      return within(read, problem.depth - 1 - firstKey - key, problem.columns - 1 - column);
    });
    for (int64_t j = 0; j < columnsPerThread; ++j)
      totals.at(0, j).set(emitFunction(b, Mul, kFloat32, {totals.at(0, j).get(), factor}));
    b.loop(kKeys / kQuad, [&](const Dim &quad) {
      Values p = b.loadShared(weights.memory, weights.offsetOf(query, quad * kQuad), kQuad);
      for (int64_t step = 0; step < kQuad; ++step) {
        Values v;
        for (int64_t j = 0; j < columnsPerThread; j += kQuad)
          v.append(b.loadShared(values.memory, values.offsetOf(quad * kQuad + step, columnOf(j)),
                                kQuad));
        totals.addProducts([&](int64_t) { return p[step]; }, [&](int64_t j) { return v[j]; });
      }
    });
  }

  void finish(const RegisterTile &totals, Value sum) {
    Normalizer normalize(b, sum, problem.depth, attention.zeroesNan);
    for (int64_t j = 0; j < columnsPerThread; j += kQuad) {
      Values run = totals.get(0, j, kQuad);
      for (Value &total : run)
        total = normalize(total);
      kernel.storeRun(problem, batch, firstRow + query, columnOf(j), run);
    }
  }

  KernelContext &kernel;
  GpuBuilder &b;
  Attention attention;
  /// The second product: its rows are queries, and its depth is the keys.
  Product problem;
  Dim depth;
  int64_t columnsPerThread;
  /// The values take the place of the keys.
  SharedTile queries, keys, values, weights;
  // Where this thread is.
  Dim batch, firstRow, query, member, row, firstKey;
};

} // namespace

std::string emitAttention(KernelContext &kernel, const Attention &attention) {
  return AttentionKernel(kernel, attention).emit();
}

} // namespace opweave::gpu
