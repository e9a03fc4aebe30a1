#pragma once

#include "Skeletons.h"
#include "opweave/Codegen/RegisterTile.h"

namespace opweave::cpu {

/// Emits the tiles of a depthwise convolution. Lanes run along channels, and a tile of
/// neighbouring pixels of one line shares its loads.
class DepthwiseLoops {
public:
  /// With `claimsNextLine`, each store also claims the same place in the next line.
  DepthwiseLoops(KernelContext &kernel, bool claimsNextLine);

  /// Emits the tile that `index` ends with, for some vectors of channels.
  void emitTiles(Index index, const Dim &firstVector, const Dim &endVector);
  /// Another core may have used a result's memory last, and stores would wait for it one by one.
  /// So this fetches the line of `index`, which may lie outside.
  void claim(const Index &index);

  weave::ConvOp conv;
  const Shape &shape, &inputShape;
  const ElementType element;
  /// The pixels and the lanes of a tile.
  const int64_t pixels, width;
  const Dim tilesPerLine;
  /// Null unless a result is the sum of each line of another value. Then one task must take the
  /// tiles of a line, in order.
  weave::ReduceOp lineSum;

private:
  struct Tile {
    /// The index of its first pixel.
    Index first;
    /// Those before this one belong to the tile before.
    Dim firstOwnPixel;
    /// Whether it is known to read no padding along the line.
    bool isInside;

    Index at(int64_t pixel) const;
  };

  Dim columnUnder(const Dim &pixel, const Dim &tap);
  void emitTile(const Tile &tile, const codegen::Lanes &lanes);
  void addRow(const Tile &tile, const Index &rowTap, const codegen::Lanes &lanes,
              const codegen::RegisterTile &sums);
  void finishTile(const Tile &tile, const codegen::Lanes &lanes, const codegen::RegisterTile &sums);
  void addToLineSum(const Tile &tile, const codegen::Lanes &lanes, const Register &total);

  KernelContext &kernel;
  CpuBuilder &b;
  std::span<const Dim> taps;
  bool claimsNextLine;
  /// Columns of taps take turns at this many sums for each pixel.
  int64_t turns = 1;
};

} // namespace opweave::cpu
