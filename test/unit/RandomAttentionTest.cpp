// The attention kernel against the interpreter, in many spellings and with every kind of mask.
#include "Layers.h"
#include "opweave/Dialect/KernelForms.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using namespace ops;

constexpr double kMasked = -std::numeric_limits<double>::infinity();
const Sizes kQueries{1, 2, 4, 7, 16, 17, 33, 67}, kHeadSizes{1, 7, 16, 17, 40, 67};

const Form kHasAttention = anyKernel([](weave::FusionOp fusion) {
  return weave::Attention::endingIn(fusion.getContraction()).has_value();
});

/// [batch, heads, length, size], sometimes as the heads of a projection lie.
Tensor headsInput(ModelBuilder &m, const Shape &shape) {
  if (m.oneIn(2))
    return stridedInput(m, shape);
  Tensor joined = m.input({shape[0], shape[2], shape[1] * shape[3]});
  return transpose(reshape(joined, permute(shape, Axes{0, 2, 1, 3})), {0, 2, 1, 3});
}

Tensor masked(ModelBuilder &m, Tensor scores) {
  Shape shape = scores.shape();
  for (Dim &size : shape)
    size = m.oneIn(2) ? 1 : size;
  Tensor key = positionsAlong(scores, -1), query = positionsAlong(scores, -2);
  Tensor hidden = scores.like(kMasked);
  switch (m.between(0, 7)) {
  case 0:
    return scores + stridedInput(m, shape) * 8;
  case 1:
    return where(m.input(shape, kBool), scores, hidden);
  case 2:
    return scores + where(m.input(shape) < 0.75, scores.like(0), hidden);
  case 3:
    return where(key <= query, scores, hidden);
  case 4:
    return where(key < key.likeSize(floorDiv(scores.size(-1) * 7, 8)), hidden, scores);
  case 5:
    return where(equal(query % 3, 1), hidden, scores);
  case 6:
    return scores + matmul(m.input({scores.size(-2), 3}), m.input({3, shape.back()}));
  default:
    return tanh(scores) * 4;
  }
}

Tensor withHeadsInBatch(Tensor x) {
  return reshape(x, {x.size(0) * x.size(1), x.size(2), x.size(3)});
}

Tensor attention(ModelBuilder &m, const Sizes &keyCounts) {
  Dim batch = m.size(kFew), heads = m.pick(kFew), depth = m.pick(kHeadSizes);
  Dim queryCount = m.size(kQueries), keyCount = m.size(keyCounts);
  Dim keyHeads = m.oneIn(3) ? 1 : heads, keyBatch = m.oneIn(6) ? 1 : batch;
  Tensor queries = headsInput(m, {batch, heads, queryCount, depth});
  Tensor keys = transposeMatrices(headsInput(m, {keyBatch, keyHeads, keyCount, depth}));
  Tensor values = headsInput(m, {keyBatch, keyHeads, keyCount, m.pick(kHeadSizes)});
  auto product = [&](Tensor a, Tensor b) {
    if (!m.oneIn(4))
      return matmul(a, b);
    b = broadcastTo(b, {batch, heads, b.size(2), b.size(3)});
    return reshape(matmul(withHeadsInBatch(a), withHeadsInBatch(b)),
                   {batch, heads, a.size(2), b.size(3)});
  };
  auto sometimesScaled = [&](Tensor x) {
    return m.pick(Outputs{x, x, x * 0.5, x / 3, m.input({}) * x});
  };
  queries = sometimesScaled(queries);
  Tensor scores = sometimesScaled(product(queries, sometimesScaled(keys)));
  for (int64_t masks = m.between(0, 2); masks > 0; --masks)
    scores = masked(m, scores);
  Tensor rows = m.pick(Outputs{scores, scores, withHeadsInBatch(scores), flatten(scores, 3)});
  Tensor weights = reshape(softmax(rows, {-1}), scores.shape());
  if (m.oneIn(2))
    weights = where(isNan(weights), weights.like(0), weights);
  return product(weights, values);
}

TEST(RandomAttention, FewKeys) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs { return {attention(m, {0, 1, 2, 7, 16, 17, 33})}; },
      kHasAttention, 6);
}

TEST(RandomAttention, SeveralBlocksOfKeys) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs { return {attention(m, {129, 256, 300, 531})}; },
      kHasAttention, 4);
}

TEST(RandomAttention, OfWeightsAndViewedScores) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Shape shape{m.size(kFew), m.size(kQueries), m.pick(kHeadSizes)};
        Tensor queries = m.oneIn(4) ? m.weights(shape) : stridedInput(m, shape);
        auto matrix = [&](const Dim &rows, const Dim &columns) {
          return m.weights(m.oneIn(3) ? Shape{shape[0], rows, columns} : Shape{rows, columns});
        };
        Tensor scores = matmul(queries, matrix(shape[2], m.pick({7, 17, 33})));
        int64_t axis = m.between(0, 2);
        scores = m.pick(Outputs{scores, flip(scores, axis), slice(scores, axis, 0, 5),
                                slice(scores, 1, 1, 1000, 2), transpose(scores, {1, 0, 2}),
                                broadcastTo(take(scores, axis, 0, 1), scores.shape())});
        Tensor weights = softmax(masked(m, scores), {-1});
        weights = m.oneIn(4) ? flip(weights, m.between(0, 2)) : weights;
        shape[0] = weights.size(0);
        return {matmul(weights, matrix(weights.size(2), m.pick(kHeadSizes)))};
      },
      kHasAttention, 3);
}

TEST(RandomAttention, WithReaders) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor mixed = attention(m, {7, 17, 33});
        if (m.oneIn(3))
          return {withEpilogue(m, mixed, 3), mixed};
        if (m.oneIn(4))
          return {shuffleChannels(concat(Outputs{mixed, m.input(mixed.shape())}, 3), 3, 2)};
        Tensor joined = reshape(transpose(mixed, {0, 2, 1, 3}),
                                {mixed.size(0), mixed.size(2), mixed.size(1) * mixed.size(3)});
        return {m.oneIn(3) ? joined : matmul(joined, m.weights({joined.size(2), m.pick(kTails)}))};
      },
      kHasAttention, 4);
}

} // namespace
} // namespace opweave::test
