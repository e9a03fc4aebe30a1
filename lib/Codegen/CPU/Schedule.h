#pragma once

#include "opweave/Codegen/CPU.h"
#include "opweave/Codegen/Product.h"

namespace opweave::cpu {

/// What it costs to start a kernel, and to wait for its threads.
inline constexpr double kLaunchCycles = 3000;
/// The most elements of static zeros that a padded convolution may need.
inline constexpr int64_t kMaxZeros = int64_t{1} << 24;
inline constexpr int64_t kMaxTileVectors = 8;
/// Keeps a kernel's stack small enough for any thread.
inline constexpr int64_t kMaxStageBytes = 256 << 10;

/// The value that schedules are fitted to.
inline int64_t typical(const Dim &dim) { return std::max<int64_t>(estimate(dim), 1); }
/// How much longer `tasks` equal ones take than if they could be shared evenly. Few threads are
/// the most likely.
double imbalance(int64_t tasks);

/// How a product is cut up. A tile of the result stays in registers. A panel is the weights of a
/// tile's columns, and it is used a block of depth at a time, for a block of tiles.
struct ProductSchedule {
  int64_t lanes;
  /// Tiles have this many rows or one fewer, so that together they cover the rows exactly.
  int64_t tileRows;
  int64_t tileVectors;
  /// Divides the depth of a convolution, but need not divide a matmul's.
  Dim depthBlock;
  int64_t tilesPerBlock;
  int64_t panelsPerTask;

  int64_t panelWidth() const { return tileVectors * lanes; }
};

/// Gives `schedule` the tallest tile of `vectors`, and returns the cycles for one step of depth.
double shapeTile(ProductSchedule &schedule, int64_t vectors, const codegen::Product &product,
                 const Target &target);
/// The same for the best number of vectors.
double chooseTile(ProductSchedule &schedule, const codegen::Product &product, const Target &target);
ProductSchedule scheduleProduct(const codegen::Product &product, const Target &target);
/// The arithmetic alone, at the peak rate.
double productCycles(const codegen::Product &product, const Target &target);
/// The same in the best tile.
double directCycles(const codegen::Product &product, const Target &target);
/// How often a prologue would compute each element of the input. Empty if no task's part of that
/// fits on the stack.
std::optional<double> stagingRepeats(const codegen::Product &product, const Target &target);

/// How a convolution feeds a depthwise one. A task is one panel of channels, in a band of the
/// result's lines. It goes down the band in steps, with the input's latest lines in a ring.
struct BandSchedule {
  ProductSchedule feeder;
  int64_t linesPerBand, linesPerStep;
  /// The ring holds this many steps' new lines. If it is 1, a step is the whole band.
  int64_t slots, linesPerSlot;
  /// Beyond those of two kernels: for lines that two bands share, and for uneven tasks.
  double addedCycles;
};

/// Empty if no ring fits on the stack.
std::optional<BandSchedule> scheduleBands(weave::ConvOp feeder, weave::ConvOp depthwise,
                                          const Target &target);

struct AttentionSchedule {
  int64_t lanes, queryVectors, keyBlock;
  /// The register tile of the scores is `tileKeys` by `queryVectors`, and that of the result is
  /// `tileQueries` by `valueVectors`.
  int64_t tileKeys, tileQueries, valueVectors;
};

AttentionSchedule scheduleAttention(const weave::Attention &attention, const Target &target);

} // namespace opweave::cpu
