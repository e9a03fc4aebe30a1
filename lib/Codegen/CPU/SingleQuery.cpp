// Attention for one query, as in decoding, where lanes along the queries would be idle. The steps
// are those of AttentionKernel.cpp. Lanes run along the keys, and the totals stay in registers.
#include "SingleQuery.h"

#include "opweave/Codegen/OnlineSoftmax.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Codegen/RegisterTile.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kKeyBlock = 256;

class SingleQuery {
public:
  SingleQuery(KernelContext &kernel, Attention attention, Dim batch, Dim row)
      : kernel(kernel), b(kernel.b), attention(std::move(attention)),
        problem(this->attention.mixing), batch(std::move(batch)), row(std::move(row)),
        width(kernel.target.lanesOf(kFloat32)),
        depth(shapeOf(this->attention.scoring.getInput()).back().constant()),
        vectorType(b.registerType(kFloat32, width)), all(b.lanes(width, width)),
        query(b.stackArray(b.getF32Type(), depth)),
        weights(b.stackArray(b.getF32Type(), kKeyBlock)) {}

  void emit() {
    alongDepth([&](const Dim &step, const Lanes &lanes) {
      Index index = attention.inScoring(indexOf(0));
      index.back() = step;
      b.store(kernel.body.valueAt(attention.scoring.getInput(), index, lanes), query, kFloat32,
              step, lanes);
    });
    OnlineSoftmax softmax(b, vectorType);
    RegisterTile totals(b, vectorType, 1, ceilDiv(problem.columns, width).constant());
    b.loop(ceilDiv(problem.depth, kKeyBlock), [&](const Dim &block) {
      Dim first = block * kKeyBlock;
      Dim count = b.variable(min(problem.depth - first, kKeyBlock), kKeyBlock + 1);
      b.loop(ceilDiv(count, width), [&](const Dim &v) {
        Value scores = scoresFrom(first + v * width);
        b.store(scores, weights, kFloat32, v * width + all.lane, all);
        softmax.see(scores);
      });
      softmax.maximum.set(b.splat(acrossLanes(Function::Max, softmax.maximum.get()), width));
      Value factor = softmax.rescale();
      totals.forEach([&](int64_t, int64_t v) {
        totals.at(0, v).set(apply(Function::Mul, {totals.at(0, v).get(), factor}));
      });
      b.loop(ceilDiv(count, width), [&](const Dim &v) {
        Dim offset = v * width + all.lane;
        b.store(softmax.weigh(b.load(weights, kFloat32, offset, all)), weights, kFloat32, offset,
                all);
      });
      b.loop(count, [&](const Dim &key) { mix(first, key, totals); });
    });
    Normalizer normalize(b, acrossLanes(Function::Add, softmax.sum.get()), problem.depth,
                         attention.zeroesNan);
    totals.forEach([&](int64_t, int64_t v) {
      Lanes lanes = b.lanes(width, problem.columns - v * width);
      kernel.body.provide(attention.mixing, normalize(totals.at(0, v).get()));
      kernel.body.storeResults(indexOf(v * width + lanes.lane), lanes);
    });
  }

private:
  Index indexOf(const Dim &last) const { return problem.resultIndex(batch, row, last); }
  Value apply(Function function, llvm::SmallVector<Value, 3> operands) {
    return emitFunction(b, function, kFloat32, std::move(operands));
  }
  Value acrossLanes(Function function, Value vector) {
    return emitAcrossLanes(b, function, kFloat32, vector);
  }
  void alongDepth(llvm::function_ref<void(const Dim &, const Lanes &)> body) {
    b.vectorLoop(depth, width, 0, ceilDiv(depth, width), body);
  }
  Value keyAt(const Dim &key, const Dim &step, const Lanes &lanes) {
    return kernel.body.valueAt(attention.scoring.getWeights(), attention.inKeys(indexOf(key), step),
                               lanes);
  }

  /// Minus infinity past the last key.
  Value scoresFrom(const Dim &firstKey) {
    Lanes lanes = b.lanes(width, problem.depth - firstKey);
    kernel.body.provide(attention.scoring, areKeysContiguous() ? productsAlongKeys(firstKey, lanes)
                                                               : productsAlongDepth(firstKey));
    Value scores = kernel.body.valueAt(attention.scores,
                                       attention.inScores(indexOf(firstKey + lanes.lane)), lanes);
    Value hidden = b.constant(vectorType, -std::numeric_limits<double>::infinity());
    return lanes.mask ? apply(Function::Select, {lanes.mask, scores, hidden}) : scores;
  }

  bool areKeysContiguous() {
    Index index = attention.inKeys(indexOf(all.lane), 0);
    Read read = resolveView(attention.scoring.getWeights(), index);
    return typeOf(read.value).getOffset(read.index).strideAlong(all.lane) == Dim(1);
  }

  Value productsAlongKeys(const Dim &firstKey, const Lanes &lanes) {
    RegisterTile sum(b, vectorType, 1, 1);
    b.loop(depth, [&](const Dim &step) {
      sum.addProducts([&](int64_t) { return b.load(query, kFloat32, step, {}); },
                      [&](int64_t) { return keyAt(firstKey + lanes.lane, step, lanes); });
    });
    return sum.at(0, 0).get();
  }

  /// Each key has a vector of partial sums. Turned, they add up without work across lanes.
  Value productsAlongDepth(const Dim &firstKey) {
    Index keys;
    for (int64_t i = 0; i < width; ++i) // Past the end, the last key stands in.
      keys.push_back(b.variable(min(firstKey + i, problem.depth - 1), problem.depth));
    RegisterTile sums(b, vectorType, width, 1);
    alongDepth([&](const Dim &step, const Lanes &lanes) {
      Value part = b.splat(b.load(query, kFloat32, step, lanes), width);
      sums.forEach([&](int64_t i, int64_t) {
        Value before = sums.at(i, 0).get();
        Value after = emitMultiplyAdd(b, keyAt(keys[i], step, lanes), part, before);
        sums.at(i, 0).set(lanes.mask ? apply(Function::Select, {lanes.mask, after, before})
                                     : after);
      });
    });
    std::vector<Value> square;
    sums.forEach([&](int64_t i, int64_t) { square.push_back(sums.at(i, 0).get()); });
    emitTransposition(b, square);
    for (int64_t half = width / 2; half > 0; half /= 2)
      for (int64_t i = 0; i < half; ++i)
        square[i] = apply(Function::Add, {square[i], square[i + half]});
    return square[0];
  }

  void mix(const Dim &firstKey, const Dim &key, const RegisterTile &totals) {
    totals.addProducts([&](int64_t) { return b.load(weights, kFloat32, key, {}); },
                       [&](int64_t v) {
                         Lanes lanes = b.lanes(width, problem.columns - v * width);
                         Index index = problem.weightsIndex(batch, v * width + lanes.lane, {},
                                                            firstKey + key);
                         return kernel.body.valueAt(attention.mixing.getWeights(), index, lanes);
                       });
  }

  KernelContext &kernel;
  CpuBuilder &b;
  Attention attention;
  /// The second product: its rows are queries, and its depth is the keys.
  Product problem;
  Dim batch, row;
  int64_t width, depth;
  mlir::Type vectorType;
  Lanes all;
  /// On the stack.
  Value query, weights;
};

} // namespace

void emitSingleQuery(KernelContext &kernel, const Attention &attention, const Dim &batch,
                     const Dim &row) {
  SingleQuery(kernel, attention, batch, row).emit();
}

} // namespace opweave::cpu
