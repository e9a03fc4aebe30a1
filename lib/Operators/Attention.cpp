#include "opweave/Operators/Attention.h"

#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// How many of `heads` share each head of `x`.
Dim sharing(const Dim &heads, Tensor x) {
  Dim count = floorDiv(heads, x.size(1));
  x.graph().requireZero(count * x.size(1) - heads, fmt::format("{} heads do not divide {} heads",
                                                               x.size(1).str(), heads.str()));
  return count;
}

Tensor rotateHalves(Tensor x, Tensor cosines, Tensor sines) {
  Dim pairs = cosines.size(-1);
  Tensor a = take(x, -1, 0, pairs), b = take(x, -1, pairs, pairs);
  return reshape(concat(std::array{unsqueeze(a * cosines - b * sines, {-2}),
                                   unsqueeze(a * sines + b * cosines, {-2})},
                        -2),
                 x.shape());
}

/// An element's partner comes from one of two shifted reads, so that all reads are contiguous.
Tensor rotateNeighbours(Tensor x, Tensor cosines, Tensor sines) {
  auto forEachElement = [&](Tensor angles) { return materialize(repeat(angles, -1, 2)); };
  Tensor isFirst = equal(cast(x.graph().iota(x.size(-1)), kInt32) & 1, 0);
  Tensor partners = where(isFirst, -padAxis(x, -1, -1, 1), padAxis(x, -1, 1, -1));
  return x * forEachElement(cosines) + partners * forEachElement(sines);
}

} // namespace

Tensor splitHeads(Tensor x, int64_t heads) {
  if (x.rank() != 3 || heads < 1)
    fail("it needs a rank of 3 and a positive number of heads, not {} and {}", x.rank(), heads);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, floorDiv(x.size(2), heads)}),
                   {0, 2, 1, 3});
}

Tensor joinHeads(Tensor x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

// It is a matmul, a softmax and a matmul, which fusion turns into one kernel. The heads that share
// their keys get an axis of their own, so that no key is copied.
Attended attention(Tensor queries, Tensor keys, Tensor values, const AttentionOptions &options) {
  if (queries.rank() != 4 || keys.rank() != 4 || values.rank() != 4)
    fail("the queries, keys and values must be of one rank, 3 or 4");
  Dim batch = queries.size(0), heads = queries.size(1), rows = queries.size(2);
  Dim groups = keys.size(1), members = sharing(heads, keys), columns = keys.size(2);
  auto grouped = [&](Tensor x) {
    bool isShared = x.size(1) == 1;
    return reshape(
        x, {x.size(0), isShared ? 1 : groups, isShared ? 1 : members, x.size(2), x.size(3)});
  };
  auto shared = [&](Tensor x) {
    return unsqueeze(conform(x, {batch, groups, columns, x.size(3)}), {2});
  };
  auto ungrouped = [&](Tensor x) { return reshape(x, {batch, heads, rows, x.size(4)}); };

  Tensor scale =
      options.scale ? queries.like(*options.scale) : 1 / sqrt(queries.likeSize(queries.size(3)));
  Tensor scaled = matmul(grouped(queries), transposeMatrices(shared(keys))) * scale;
  Tensor capped = options.cap > 0 ? tanh(scaled * (1 / options.cap)) * options.cap : scaled;
  Tensor biased = capped;
  Optional isBlind;
  if (options.bias) {
    Shape shape = broadcastShapes(options.bias->shape(), {1, 1, 1, 1});
    if (shape.size() != 4)
      fail("the mask {} has more than 4 axes", str(shape));
    shape[1] = shape[1] == 1 ? 1 : heads;
    Tensor bias = grouped(broadcastTo(*options.bias, shape));
    biased = capped + broadcastTo(bias, capped.shape());
    if (options.zeroesBlindRows)
      isBlind = isInfinite(reduce(weave::Function::Max, bias, {-1}), false, true);
  }
  auto guarded = [&](Tensor x) {
    return isBlind ? where(broadcastTo(*isBlind, x.shape()), x.like(0), x) : x;
  };
  auto changed = [&](const Activation &change, Tensor x) {
    return change ? reshape(change(ungrouped(x)), x.shape()) : x;
  };
  Tensor weights =
      changed(options.changeWeights, softmax(changed(options.changeScores, biased), {-1}));
  Tensor mixed = guarded(matmul(cast(weights, values.element()), shared(values)));
  return {cast(ungrouped(mixed), queries.element()),
          {ungrouped(scaled), ungrouped(capped), ungrouped(biased), ungrouped(guarded(weights))}};
}

Tensor rotatePairs(Tensor x, Tensor cosines, Tensor sines, bool isInterleaved) {
  Dim pairs = cosines.size(-1), rest = x.size(-1) - pairs * 2;
  x.graph().require(rest, fmt::format("{} angles are too many for a head of {} elements",
                                      pairs.str(), x.size(-1).str()));
  Tensor head = take(x, -1, 0, pairs * 2);
  Tensor turned = (isInterleaved ? rotateNeighbours : rotateHalves)(head, cosines, sines);
  return concat(std::array{conform(turned, head.shape()), take(x, -1, pairs * 2, rest)}, -1);
}

Tensor updateCache(Tensor cache, Tensor update, int64_t axis, Tensor from) {
  Shape rows(cache.shape().begin(), cache.shape().begin() + axis + 1);
  Tensor positions = broadcastTo(squeeze(from, axesFrom(axis + 1, cache.rank())), rows);
  return where((0 <= from) & (from < from.likeSize(update.size(axis))),
               gatherNd(update, unsqueeze(positions, {-1}), axis), cache);
}

std::array<Tensor, 3> linearAttention(const LinearAttention &layer) {
  Tensor values = layer.values, queries = layer.queries;
  Dim batch = values.size(0), heads = values.size(1), tokens = values.size(2);
  auto perHead = [&](Tensor x) {
    x = repeat(x, 1, sharing(heads, x));
    return conform(x, {batch, heads, tokens, x.size(3)});
  };
  Tensor keys = perHead(layer.keys);
  if (!isNonNegative(queries.size(1) - heads))
    queries = perHead(queries);
  Dim members = sharing(queries.size(1), values), size = keys.size(3), width = values.size(3);
  queries = conform(queries, {batch, heads * members, tokens, size});
  Tensor state = conform(layer.state, {batch, heads, size, width});

  Optional decay = layer.decay ? Optional(exp(perHead(*layer.decay))) : std::nullopt;
  Optional rate = layer.rate ? Optional(perHead(*layer.rate)) : std::nullopt;
  auto advance = [&](Tensor token, const Tensors &states) {
    auto now = [&](Tensor x) { return unsqueeze(gatherAt(x, token, 2), {2}); };
    Tensor next = states[0], update = now(values);
    if (decay)
      next = next * broadcastTo(transposeMatrices(now(*decay)), next.shape());
    if (rate)
      update = (update - matmul(now(keys), next)) * now(*rate);
    next = next + transposeMatrices(now(keys)) * update;
    Tensor read = matmul(reshape(now(queries), {batch, heads, members, size}), next);
    return Turn{{}, {next}, {reshape(read, {batch, heads * members, width}), next}};
  };
  Graph &graph = state.graph();
  Tensors results = loop(graph, graph.size(tokens), {}, {state}, advance);
  return {moveAxis(results[1], 0, 2), results[0], moveAxis(results.back(), 0, 1)};
}

} // namespace opweave::ops
