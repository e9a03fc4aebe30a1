#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// Draws float32 numbers, or float64 ones for that `type`. Each draw is independent of the others,
/// and is a function of the key, the run, the draws before it and the turns of the loops around it.
/// Unless the key `isSeeded`, the context's seed goes into it.
class RandomSource {
public:
  RandomSource(Graph &graph, uint64_t key, bool isSeeded)
      : graph(graph), key(key), isSeeded(isSeeded) {}

  /// In [0, 1).
  Tensor uniform(const Shape &shape, ElementType type);
  Tensor normal(const Shape &shape, ElementType type);
  /// `count` positions for each row of `logits`, which are log-probabilities plus any constant.
  Tensor categorical(Tensor logits, int64_t count);

private:
  Tensor words(const Shape &shape);

  Graph &graph;
  uint64_t key;
  bool isSeeded;
  int64_t draws = 0;
};

} // namespace opweave::ops
