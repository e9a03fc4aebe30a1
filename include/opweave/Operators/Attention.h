#pragma once

#include "opweave/Operators/Library.h"

/// The parts of a transformer. Queries, keys and values are [batch, heads, tokens, size].
namespace opweave::ops {

/// From [batch, tokens, heads * size], and back.
Tensor splitHeads(Tensor x, int64_t heads);
Tensor joinHeads(Tensor x);

struct AttentionOptions {
  /// The default is one over the root of a head's size.
  std::optional<double> scale;
  /// If positive, a tanh keeps the scores within this.
  double cap = 0;
  /// Added to the scores, [batch, heads, queries, keys].
  Optional bias;
  /// Whether a query whose bias is -Inf for every key gives zeros, and not NaN.
  bool zeroesBlindRows = false;
  /// Applied before and after the softmax, to tensors laid out like the bias.
  Activation changeScores, changeWeights;
};

struct Attended {
  Tensor values;
  /// The scores when scaled, capped and biased, and then the softmax of them.
  std::array<Tensor, 4> stages;
};

/// Neighbouring query heads share a key head if there are fewer of those.
Attended attention(Tensor queries, Tensor keys, Tensor values, const AttentionOptions &options);

/// Turns pairs of the first elements of the last axis, one for each angle. A pair is two neighbours
/// if `isInterleaved`, and otherwise has an element in each half.
Tensor rotatePairs(Tensor x, Tensor cosines, Tensor sines, bool isInterleaved);

/// Each element of `cache` is replaced by the one at `from` along `axis` of `update`, if there is
/// one. `from` broadcasts, and has a size of 1 in the later axes.
Tensor updateCache(Tensor cache, Tensor update, int64_t axis, Tensor from);

struct LinearAttention {
  Tensor queries, keys, values;
  /// [batch, value heads, key size, value size]
  Tensor state;
  /// The logarithm of what is kept of the state, and the rate of the delta rule. Both are laid out
  /// like keys, and broadcast.
  Optional decay, rate;
};

/// The unscaled outputs, the last state, and the state after each token. The tokens are unrolled,
/// so their number must be constant.
std::array<Tensor, 3> linearAttention(const LinearAttention &layer);

} // namespace opweave::ops
