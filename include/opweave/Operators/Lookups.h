#pragma once

#include "opweave/Operators/Library.h"

/// More operators whose positions come from data.
namespace opweave::ops {

/// As int64, counted from the start. An index out of range fails the run.
Tensor checkedPositions(Tensor indices, const Dim &size);

/// How a scatter joins an element and its updates. `Mul`, `Max` and `Min` need a fixed number of
/// updates.
enum class Combiner : uint8_t { Replace, Add, Mul, Max, Min, Mean };

Tensor scatterElements(Tensor x, Tensor indices, Tensor updates, int64_t axis, Combiner combiner);
Tensor scatterNd(Tensor x, Tensor indices, Tensor updates, Combiner combiner);
/// Zeros of `shape`, with each of `values` at its row-major position.
Tensor unpool(Tensor values, Tensor positions, const Shape &shape);

} // namespace opweave::ops
