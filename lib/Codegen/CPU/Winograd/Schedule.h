#pragma once

#include "Tiling.h"
#include "opweave/Codegen/CPU.h"

namespace opweave::cpu::winograd {

/// How the tiles of a convolution are worked through. A task is a block of tiles and a band of
/// output channels. It takes the input channels a block at a time. Where there are few, a band has
/// slices that threads can share. One thread does all of its slices together.
struct Schedule {
  int64_t lanes;
  int64_t tilesPerBlock, bandWidth, depthBlock;
  /// The register tile, of this many of the block's tiles or one fewer.
  int64_t tileRows, tileVectors;
  /// Whether the weights are transformed in registers: more arithmetic, but less memory.
  bool transformsWeights = false;
  /// Whether neighbouring tasks share their weights rather than their input.
  bool hasBandsOutermost = false;
  int64_t slices = 1;
  double cycles = 0;

  int64_t panelWidth() const { return tileVectors * lanes; }
  /// How many weights are read for each pair of channels.
  int64_t weightsPerPair(const Tiling &tiling) const {
    return transformsWeights ? tiling.down.taps * tiling.across.taps : tiling.points();
  }
  /// Of a word of those.
  int64_t weightBytes(const Tiling &tiling) const {
    return transformsWeights ? tiling.weightsElement.bytes * tiling.wordLength() : 4;
  }
  /// Whether a point's products replace the inputs of the point before, which are still in cache.
  bool reusesSlots(const Tiling &tiling) const {
    return depthBlock >= tiling.inputs && !transformsWeights;
  }
  int64_t panelsPerSlice() const { return panels() / slices; }
  int64_t panels() const { return bandWidth / panelWidth(); }
};

/// Where a task keeps the transformed inputs and the products, in words. Each point has a slot for
/// either, with a row for each tile.
struct Slots {
  Slots(const Tiling &tiling, const Schedule &schedule);

  int64_t inputsStart, inputsPitch, productsPitch, size;
};

/// For a stride: the pixels in a row of the stage that holds the inputs of a block.
int64_t stageWidthOf(const Tiling &tiling, const Schedule &schedule);

/// Empty if nothing fits on the stack.
std::optional<Schedule> scheduleTiles(const Tiling &tiling, const Target &target);
/// What the convolution would cost by the other skeletons.
double cyclesWithout(const Tiling &tiling, const Target &target);

} // namespace opweave::cpu::winograd
