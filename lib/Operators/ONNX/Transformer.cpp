// Attention, and the operators that surround it in language models.
#include "Tables.h"
#include "opweave/Operators/Attention.h"
#include "opweave/Operators/GroupedMatmul.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor withHeads(const Node &n, Tensor x, const char *attribute) {
  return x.rank() == 4 ? x : splitHeads(x, n.integer(attribute));
}

/// Joins the mask, the causal order, the window and the cache's valid length.
void addMasks(const Node &n, const Dim &queries, const Dim &keys, AttentionOptions &options) {
  Graph &graph = n.graph();
  Tensor zero = n[0].like(0), never = n[0].like(-kInfinity);
  auto allowOnly = [&](Tensor isAllowed) {
    options.bias = where(isAllowed, options.bias.value_or(zero), never);
  };
  if (n.hasInput(3)) {
    Tensor mask = n[3].element() == kBool ? where(n[3], zero, never) : cast(n[3], zero.element());
    // A short mask hides the other keys.
    Shape after(mask.rank());
    after[mask.axis(-1)] = keys - mask.size(-1);
    graph.require(after.back(), "the mask is longer than the keys");
    options.bias = after.back() == 0 ? mask : pad(mask, Shape(mask.rank()), after, never);
  }
  Tensor key = graph.iota(keys), first = graph.size(n.hasInput(4) ? n[4].size(2) : 0);
  if (n.hasInput(6)) {
    allowOnly(key < alongAxis(n[6], 0, 4));
    first = alongAxis(n[6], 0, 4) - graph.size(queries);
  }
  Tensor ahead = key - (first + unsqueeze(graph.iota(queries), {1}));
  auto reach = [&](const char *name) { return n.has(name) ? n.integer(name) : -1; };
  int64_t left = reach("left_window_size"),
          right = n.flag("is_causal") ? 0 : reach("right_window_size");
  if (left >= 0)
    allowOnly(graph.size(-left) <= ahead);
  if (right >= 0)
    allowOnly(ahead <= graph.size(right));
  options.zeroesBlindRows = n.hasInput(3) || n.hasInput(6) || left >= 0;
}

Results scaledAttention(const Node &n) {
  if (n.hasInput(4) != n.hasInput(5) || (n.hasInput(4) && n.hasInput(6)))
    fail("it takes both past_key and past_value, or nonpad_kv_seqlen, or none of them");
  auto cached = [&](size_t input, size_t past) {
    Tensor x = withHeads(n, n[input], "kv_num_heads");
    return n.hasInput(past) ? concat(std::array{n[past], x}, 2) : x;
  };
  Tensor queries = withHeads(n, n[0], "q_num_heads"), keys = cached(1, 4), values = cached(2, 5);
  AttentionOptions options;
  options.cap = n.real("softcap");
  if (n.has("scale"))
    options.scale = n.real("scale");
  addMasks(n, queries.size(2), keys.size(2), options);
  auto stage = static_cast<size_t>(n.integer("qk_matmul_output_mode"));
  Attended result = attention(queries, keys, values, options);
  if (stage >= result.stages.size())
    fail("qk_matmul_output_mode must be from 0 to 3");
  return std::vector{n[0].rank() == 3 ? joinHeads(result.values) : result.values, keys, values,
                     result.stages[stage]};
}

Tensor rotaryEmbedding(const Node &n) {
  Tensor x = withHeads(n, n[0], "num_heads");
  Dim pairs =
      floorDiv(n.flag("rotary_embedding_dim") ? n.integer("rotary_embedding_dim") : x.size(3), 2);
  auto angles = [&](Tensor table) {
    table = n.hasInput(3) ? gather(table, n[3], 0) : table;
    return unsqueeze(conform(table, {table.size(0), table.size(1), pairs}), {1});
  };
  x = rotatePairs(x, angles(n[1]), angles(n[2]), n.flag("interleaved"));
  return n[0].rank() == 3 ? joinHeads(x) : x;
}

Results recurrentAttention(const Node &n) {
  size_t rule = n.choice("update_rule", {"linear", "gated", "delta", "gated_delta"});
  if (n.hasInput(4) != (rule % 2 == 1) || n.hasInput(5) != (rule >= 2))
    fail("only the gated rules take decay and only the delta rules take beta, and they need them");
  auto heads = [&](size_t input, int64_t count) {
    return splitHeads(cast(n[input], kFloat32), count);
  };
  int64_t valueHeads = n.integer(n.flag("v_num_heads") ? "v_num_heads" : "kv_num_heads");
  Tensor keys = heads(1, n.integer("kv_num_heads")), values = heads(2, valueHeads);
  Tensor state =
      n.hasInput(3)
          ? cast(n[3], kFloat32)
          : broadcastTo(keys.like(0), {keys.size(0), valueHeads, keys.size(3), values.size(3)});
  LinearAttention layer{heads(0, n.integer("q_num_heads")), keys, values, state, {}, {}};
  if (n.hasInput(4))
    layer.decay = heads(4, valueHeads);
  if (n.hasInput(5))
    layer.rate = heads(5, n[5].size(-1) == 1 ? 1 : valueHeads);
  auto [outputs, last, all] = linearAttention(layer);
  Tensor scale =
      n.real("scale") != 0 ? keys.like(n.real("scale")) : 1 / sqrt(keys.likeSize(keys.size(3)));
  ElementType stateType = n[n.hasInput(3) ? 3 : 0].element();
  return std::vector{cast(joinHeads(outputs * scale), n[0].element()), cast(last, stateType),
                     cast(all, stateType)};
}

Results causalConvolution(const Node &n) {
  Tensor x = n[0];
  if (x.rank() != 3 || n[1].rank() != 3 || !isConstant(n[1].shape()))
    fail("it needs an input of rank 3, and weights of rank 3 with fixed sizes");
  int64_t dilation = n.has("dilation") ? n.integer("dilation") : 1;
  Window window{{n[1].size(2).constant()}, {1}, {dilation}, {0}, {0}};
  window.check(x);
  Shape state{x.size(0), x.size(1), (n[1].size(2) - 1) * dilation};
  Tensor past = n.hasInput(3) ? conform(n[3], state) : broadcastTo(x.like(0), state);
  Tensor joined = concat(std::array{past, x}, 2);
  Tensor y = x.size(2) == 0
                 ? x
                 : plusChannelBias(conv(joined, n[1], n[1].size(0).constant(), window), n, 2);
  return std::pair(n.choice("activation", {"none", "silu", "swish"}) == 0 ? y : y * sigmoid(y),
                   take(joined, 2, x.size(2), state[2]));
}

/// Each batch item writes a run of the cache, so a result's position tells which update it is.
Tensor scatterIntoCache(const Node &n) {
  Tensor cache = n[0];
  int64_t axis = cache.axis(n.integer("axis"));
  if (axis == 0)
    fail("the axis must not be the batch's");
  Shape shape = cache.shape();
  Dim count = shape[axis] = n[1].size(axis);
  n.graph().require(cache.size(axis) - count, "the update is longer than the cache");
  Tensor update = conform(n[1], shape), from = positionsAlong(cache, axis);
  if (count == 0)
    return cache;
  if (n.hasInput(2))
    from = from - alongAxis(conform(n[2], {shape[0]}), 0, cache.rank());
  if (n.choice("mode", {"linear", "circular"}) == 1)
    from = floorMod(from, from.likeSize(cache.size(axis)));
  return updateCache(cache, update, axis, from);
}

Tensor multiplyByGroups(const Node &n) {
  if (n[0].rank() != 2 || n[1].rank() != 3 || n[2].rank() != 2)
    fail("its inputs must be of ranks 2, 3 and 2");
  Tensor y = groupedMatmul(n[0], n.flag("transB") ? transposeMatrices(n[1]) : n[1], n[2]);
  return n.hasInput(3) ? y + conform(gather(n[3], n[2], 0), y.shape()) : y;
}

} // namespace

AdapterTable onnxTransformer() {
  return {
      {"Attention", scaledAttention},       {"CausalConvWithState", causalConvolution},
      {"GroupedMatMul", multiplyByGroups},  {"LinearAttention", recurrentAttention},
      {"RotaryEmbedding", rotaryEmbedding}, {"TensorScatter", scatterIntoCache},
  };
}

} // namespace opweave::ops
