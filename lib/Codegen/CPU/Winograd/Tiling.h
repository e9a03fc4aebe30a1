#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Support/MinimalFilter.h"

namespace opweave::cpu::winograd {

using Filters = std::array<MinimalFilter, 2>;

/// How one axis of a convolution's result is cut into tiles. With a dilation, the tiles of a run
/// interleave, so that each sees an ordinary convolution. With a stride, each phase of the input
/// counts as a channel, and the minimal filter has the taps of a phase.
struct Axis : MinimalFilter {
  Dim tiles() const { return dilation * ceilDiv(resultSize, dilation * outputs); }
  /// The position of its first output.
  Dim startOf(const Dim &tile) const {
    return floorDiv(tile, dilation) * dilation * outputs + mod(tile, dilation);
  }
  /// Where input `i` of the tile at `start` is, counting all phases. That may be in the padding.
  Dim inputAt(const Dim &start, const Dim &i) const {
    return start * stride + i * dilation - before;
  }
  /// Conditions that fail if it is.
  std::vector<Dim> isInside(const Dim &start, const Dim &i) const {
    return {inputAt(start, i), inputSize - 1 - inputAt(start, i)};
  }
  /// The same input, or else the tile's nearest one inside.
  Dim nearestInputAt(const Dim &start, const Dim &i) const;
  /// How many outputs of the tile at `start` the result has.
  Dim outputsFrom(const Dim &start) const {
    return min(max(ceilDiv(resultSize - start, dilation), 0), outputs);
  }

  int64_t stride = 1, dilation = 1, windowSize = 1;
  Dim before = 0, inputSize = 1, resultSize = 1;
};

/// A convolution along one or two axes, as tiles of an image.
struct Tiling {
  Tiling(weave::ConvOp conv, const Filters &filters);

  int64_t points() const { return down.points() * across.points(); }
  bool isStrided() const { return down.stride * across.stride > 1; }
  bool isExact() const { return across.isExact; }
  /// Of the channels in an input. Bytes are transformed into int16s, two to a word.
  int64_t wordLength() const { return isExact() ? 2 : 1; }
  /// Images, rows and columns of tiles.
  Shape grid() const { return {images, down.tiles(), across.tiles()}; }
  /// Into the input or the result.
  Index indexOf(const Dim &image, const Dim &channel, const Dim &row, const Dim &column) const;
  Index weightsIndex(const Dim &group, const Dim &output, const Dim &input, const Dim &row,
                     const Dim &column) const;

  Axis down, across;
  Dim images;
  /// Of one group: the channels of the input, their words times the phases, and the result's
  /// channels.
  int64_t groups, channels, inputs, outputs;
  /// What schedules are fitted to. They are exact unless a size is open.
  int64_t typicalTiles, typicalPixels;
  bool hasOpenSize;
  /// Of the operands as they are stored.
  ElementType inputElement, weightsElement;
  int64_t fill;

private:
  bool hasRows;
};

/// Of a convolution that `applyWinograd` has marked.
Tiling tilingOf(weave::ConvOp conv);

} // namespace opweave::cpu::winograd
