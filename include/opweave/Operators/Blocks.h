#pragma once

#include "opweave/Operators/Library.h"

/// Operators that rearrange blocks of elements.
namespace opweave::ops {

/// Pads the axes from 2 on, one for each entry of `block`. Each position within a block then
/// becomes a copy of the batch.
Tensor spaceToBatch(Tensor x, const Axes &block, const Shape &before, const Shape &after,
                    Tensor fill);
/// Its inverse, which crops.
Tensor batchToSpace(Tensor x, const Axes &block, const Shape &before, const Shape &after);
/// Splits `axis` into `groups` runs, and takes an element of each in turn.
Tensor shuffle(Tensor x, int64_t axis, int64_t groups);
/// Puts each part at its origin. An earlier part hides a later one, and what none covers is zero.
Tensor assemble(std::span<const Tensor> parts, std::span<const Shape> origins);

} // namespace opweave::ops
