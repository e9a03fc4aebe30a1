// The attention operators of the domain com.microsoft.
#include "Quantized.h"
#include "opweave/Operators/Attention.h"

namespace opweave::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// These options serve ONNX Runtime's own generation loops and GPU kernels.
void refuse(const Node &n, size_t firstInput, std::initializer_list<const char *> flags) {
  for (size_t i = firstInput; i < n.operands.size(); ++i)
    if (n.hasInput(i))
      fail("its input '{}' is not supported; export the model without it",
           n.op.definition->operands[i].name);
  for (const char *flag : flags)
    if (n.flag(flag))
      fail("its attribute '{}' is not supported; export the model without it", flag);
}

AttentionOptions optionsOf(const Node &n, Optional bias) {
  AttentionOptions options;
  if (n.real("scale") != 0)
    options.scale = n.real("scale");
  options.bias = bias;
  return options;
}

/// A mask says for each key whether it counts. One of rank 1 has where each item's keys end, and
/// then perhaps where they start.
Tensor countingKeys(Tensor mask, const Dim &batch, const Dim &keys) {
  if (mask.rank() == 2 || mask.rank() == 3)
    return unsqueeze(0 < mask, mask.rank() == 2 ? Axes{1, 2} : Axes{1});
  if (mask.rank() != 1)
    fail("its mask must be of rank 1, 2 or 3");
  Dim length = mask.size(0);
  mask.graph().requireZero((length - batch) * (length - 2 * batch),
                           "a mask of rank 1 must have one or two numbers for each batch item");
  Tensor key = cast(mask.graph().iota(keys), mask.element());
  auto bound = [&](Tensor all, const Dim &first) {
    return alongAxis(take(all, 0, first, batch), 0, 4);
  };
  Tensor isBefore = key < bound(mask, 0);
  return length == batch
             ? isBefore
             : isBefore & (bound(padAxis(mask, 0, 0, 2 * batch - length), batch) <= key);
}

/// `past` of the keys come before the first query.
Tensor attendMasked(const Node &n, const std::array<Tensor, 3> &heads, const Dim &past,
                    Optional mask, Optional bias) {
  auto [queries, keys, values] = heads;
  Graph &graph = n.graph();
  Tensor zero = queries.like(0);
  if (mask) {
    Tensor penalty = where(countingKeys(*mask, queries.size(0), keys.size(2)), zero,
                           queries.like(n.real("mask_filter_value")));
    bias = bias ? *bias + penalty : penalty;
  }
  if (n.flag("unidirectional"))
    bias = where(graph.iota(keys.size(2)) <=
                     unsqueeze(graph.iota(queries.size(2)), {1}) + graph.size(past),
                 bias.value_or(zero), queries.like(-kInfinity));
  return joinHeads(attention(queries, keys, values, optionsOf(n, bias)).values);
}

/// `project` multiplies the first input by the second.
Results projectAndAttend(const Node &n, llvm::function_ref<Tensor()> project) {
  refuse(n, 6, {"do_rotary", "past_present_share_buffer"});
  if (n[0].rank() != 3 || n[1].rank() != 2)
    fail("it needs an input of rank 3 and weights of rank 2");
  Shape widths = sizesFromAttributeOrInput(n, "qkv_hidden_sizes", n.operands.size());
  if (widths.empty())
    widths.assign(3, floorDiv(n[1].size(1), 3));
  if (widths.size() != 3)
    fail("qkv_hidden_sizes must have three sizes");
  Tensor projected = project();
  if (n.hasInput(2))
    projected = projected + conform(n[2], {n[1].size(1)});
  std::vector<Tensor> parts = split(projected, 2, widths);
  auto cached = [&](int64_t i) {
    Tensor x = splitHeads(parts[i], n.integer("num_heads"));
    return i > 0 && n.hasInput(4) ? concat(std::array{squeeze(take(n[4], 0, i - 1, 1), {0}), x}, 2)
                                  : x;
  };
  std::array heads{cached(0), cached(1), cached(2)};
  Tensor y = attendMasked(n, heads, n.hasInput(4) ? n[4].size(3) : 0, n.optional(3), n.optional(5));
  if (n.resultCount() == 1 || widths[1] != widths[2])
    return y;
  return std::pair(y, concat(std::array{unsqueeze(heads[1], {0}), unsqueeze(heads[2], {0})}, 0));
}

Results quantizedAttention(const Node &n) {
  Node plain = n;
  plain.operands.resize(9);
  plain.operands = {n.operands[0], n.operands[1], n.operands[2], plain.operands[5],
                    plain.operands[8]};
  return projectAndAttend(plain, [&] { return scaleSums(n, multiplyQuantized(n, 6, 1, 7), 3, 4); });
}

Results multiHeadAttention(const Node &n) {
  refuse(n, 8, {});
  if (n.hasInput(6) != n.hasInput(7))
    fail("it takes both past_key and past_value, or neither");
  int64_t count = n.integer("num_heads");
  // An input of rank 5 holds those after it too, side by side in each head.
  int64_t packed = n[0].rank() == 5 ? 0 : n[1].rank() == 5 ? 1 : 3;
  Dim biasStart = 0;
  auto headsOf = [&](int64_t i) {
    Tensor x = i >= packed
                   ? transpose(squeeze(take(n[packed], 3, i - packed, 1), {3}), {0, 2, 1, 3})
               : n[i].rank() == 4 ? n[i]
                                  : splitHeads(n[i], count);
    // Keys and values that already have heads come from a cache, and have had their bias.
    if (n.hasInput(3) && (i >= packed || n[i].rank() == 3))
      x = x + reshape(take(n[3], 0, biasStart, x.size(3) * count), {count, 1, x.size(3)});
    biasStart = biasStart + x.size(3) * count;
    return i > 0 && n.hasInput(6) ? concat(std::array{n[5 + i], x}, 2) : x;
  };
  std::array heads{headsOf(0), headsOf(1), headsOf(2)};
  return std::vector{
      attendMasked(n, heads, n.hasInput(6) ? n[6].size(2) : 0, n.optional(4), n.optional(5)),
      heads[1], heads[2]};
}

/// The inputs at `tables` and after it hold cosines and sines. `positions` are [batch, tokens].
Tensor rotatedBy(const Node &n, size_t tables, Tensor positions, Tensor x, bool isInterleaved) {
  auto angles = [&](size_t i) { return unsqueeze(gather(n[tables + i], positions, 0), {1}); };
  return rotatePairs(x, angles(0), angles(1), isInterleaved);
}

Tensor rotaryEmbedding(const Node &n) {
  refuse(n, 4, {"is_packed_batching"});
  Tensor x = n[0], positions = n[1];
  if (x.rank() == 3) {
    Dim count =
        n.flag("num_heads") ? n.integer("num_heads") : floorDiv(x.size(2), 2 * n[2].size(1));
    if (!count.isConstant())
      fail("it needs num_heads, or a fixed size of its last axis");
    x = splitHeads(x, count.constant());
  }
  if (n.flag("rotary_embedding_dim"))
    n.graph().requireZero(2 * n[2].size(1) - n.integer("rotary_embedding_dim"),
                          "the caches must be half as wide as rotary_embedding_dim");
  if (positions.rank() < 2)
    positions = reshape(positions, {1, 1}) + n.graph().iota(x.size(2));
  x = rotatedBy(n, 2, positions, x, n.flag("interleaved"));
  return n[0].rank() == 3 ? joinHeads(x) : x;
}

Results groupQueryAttention(const Node &n) {
  refuse(n, 11, {"qk_output", "sliding_window_cache"});
  if (n.integer("smooth_softmax") == 1)
    refuse(n, 11, {"smooth_softmax"});
  Graph &graph = n.graph();
  int64_t count = n.integer("num_heads"), shared = n.integer("kv_num_heads");
  std::vector<Tensor> heads =
      n.hasInput(1)
          ? std::vector{splitHeads(n[0], count), splitHeads(n[1], shared), splitHeads(n[2], shared)}
          : split(splitHeads(n[0], count + 2 * shared), 1, {count, shared, shared});
  Dim batch = n[0].size(0), tokens = n[0].size(1);
  Dim length = max(onlySize(n, 6), n.hasInput(3) ? n[3].size(2) : 0);
  // Each item has its own number of cached tokens. A first prompt may be padded, and has none.
  Tensor total = cast(reshape(n[5], {batch, 1}), kInt64) + 1;
  Tensor past = maximum(total - graph.size(tokens), 0), positions = past + graph.iota(tokens);
  if (n.flag("do_rotary"))
    for (Tensor &x : std::span(heads).first(2))
      x = rotatedBy(n, 7, n.hasInput(9) ? n[9] : positions, x, n.flag("rotary_interleaved"));

  Tensor key = graph.iota(length), zero = n[0].like(0);
  for (size_t i : {1, 2}) {
    Tensor cache = broadcastTo(zero, {batch, shared, length, heads[i].size(3)});
    if (n.hasInput(2 + i))
      cache =
          where(unsqueeze(key < past, {1, 3}),
                conform(padAxis(n[2 + i], 2, 0, length - n[2 + i].size(2)), cache.shape()), zero);
    heads[i] = updateCache(cache, heads[i], 2, unsqueeze(key - past, {1, 3}));
  }

  Tensor behind = unsqueeze(positions, {1, 3}) - key, isSeen = key < unsqueeze(total, {1, 3});
  if (n.flag("causal"))
    isSeen = isSeen & (0 <= behind);
  if (int64_t window = n.integer("local_window_size"); window >= 0)
    isSeen = isSeen & (behind < graph.size(window));
  Tensor bias = n.hasInput(10) ? padAxis(n[10], 3, 0, length - n[10].size(3)) : zero;
  AttentionOptions options = optionsOf(n, where(isSeen, bias, zero.like(-kInfinity)));
  options.cap = n.real("softcap");
  options.zeroesBlindRows = n.integer("local_window_size") >= 0;
  return std::vector{joinHeads(attention(heads[0], heads[1], heads[2], options).values), heads[1],
                     heads[2]};
}

} // namespace

AdapterTable onnxContribAttention() {
  return {
      {"GroupQueryAttention", groupQueryAttention},
      {"MultiHeadAttention", multiHeadAttention},
      {"QAttention", quantizedAttention},
      {"ort.Attention",
       [](const Node &n) { return projectAndAttend(n, [&] { return matmul(n[0], n[1]); }); }},
      {"ort.RotaryEmbedding", rotaryEmbedding},
  };
}

} // namespace opweave::ops
