// The cost models. They see shapes and the target's description, and nothing else.
#include "Schedule.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace {

using llvm::divideCeilSigned;

/// Enough for the threads of a large machine to share, and for a late one to be helped out.
constexpr int64_t kWantedTasks = 16;
constexpr int64_t kMaxTileVectors = 8;
constexpr int64_t kMaxTilesPerBlock = 48;

int64_t typical(const Dim &dim) { return std::max<int64_t>(estimate(dim), 1); }

/// Cycles for one step of depth of one tile.
double stepCycles(int64_t rows, int64_t vectors, const Target &target) {
  auto loads = static_cast<double>(rows + vectors);
  double bound =
      std::max({static_cast<double>(rows * vectors) / static_cast<double>(target.fmaPipes),
                loads / static_cast<double>(target.loadsPerCycle),
                static_cast<double>(target.fmaLatency) * 1.1});
  // Loads are never quite free, and the weights' come from further away than the input's.
  return bound + 0.02 * loads + 0.15 * static_cast<double>(vectors);
}

void chooseTile(ProductSchedule &schedule, const codegen::Product &product, const Target &target) {
  int64_t rows = typical(product.rows), columns = typical(product.columns);
  double best = std::numeric_limits<double>::infinity();
  for (int64_t vectors = 1; vectors <= kMaxTileVectors; ++vectors) {
    // Besides the accumulators: the weights and one input, or for one row just that input.
    // Integers have no fused multiply-add, so they need another for the product.
    int64_t spare = product.element.isFloat() ? 1 : 2;
    int64_t height =
        std::min((target.vectorRegisters - vectors - spare) / vectors, target.rowPointers);
    height = std::max<int64_t>(height, 1);
    int64_t tiles = divideCeilSigned(rows, height);
    if (product.rows.isConstant())
      height = divideCeilSigned(rows, tiles);
    int64_t tall = std::max<int64_t>(rows - tiles * (height - 1), 0);
    double cycles = static_cast<double>(divideCeilSigned(columns, vectors * schedule.lanes)) *
                    (static_cast<double>(tall) * stepCycles(height, vectors, target) +
                     static_cast<double>(tiles - tall) * stepCycles(height - 1, vectors, target));
    if (cycles < best) {
      best = cycles;
      schedule.tileRows = height;
      schedule.tileVectors = vectors;
    }
  }
}

/// The most depth whose weights, over all taps, take `budget` bytes of a panel.
Dim chooseDepthBlock(const codegen::Product &product, int64_t stepBytes, int64_t budget) {
  int64_t limit = std::max<int64_t>(budget / stepBytes, 16);
  if (!product.depth.isConstant() || product.depth.constant() <= limit)
    return product.depth;
  int64_t depth = product.depth.constant(), blocks = divideCeilSigned(depth, limit);
  if (product.taps.empty())
    return divideCeilSigned(depth, blocks * 4) * 4;
  for (; blocks * limit <= 4 * depth; ++blocks)
    if (depth % blocks == 0)
      return depth / blocks;
  return depth;
}

} // namespace

ProductSchedule scheduleProduct(const codegen::Product &product, const Target &target) {
  ProductSchedule schedule{target.lanesOf(product.element)};
  chooseTile(schedule, product, target);
  int64_t bytes = product.element.bytes, depth = typical(product.depth);
  int64_t stepBytes = typical(opweave::product(product.taps)) * schedule.panelWidth() * bytes;
  int64_t tiles = divideCeilSigned(typical(product.rows), schedule.tileRows);
  int64_t panels = divideCeilSigned(typical(product.columns), schedule.panelWidth());
  // Each tap has a cost of its own, so a short run of channels does more harm than a cache miss.
  bool hasTaps = opweave::product(product.taps) != 1;
  schedule.depthBlock = chooseDepthBlock(product, stepBytes,
                                         hasTaps ? target.level1Bytes * 5 / 2 : target.level1Bytes);

  int64_t tileInputBytes = schedule.tileRows * depth * bytes;
  if (panels * stepBytes * depth <= 2 * target.level1Bytes) {
    // All the weights stay close, so finish few rows at a time, and write them in order.
    schedule.tilesPerBlock = std::clamp<int64_t>(target.level1Bytes / 4 / tileInputBytes, 2, 4);
    schedule.panelsPerTask = panels;
  } else {
    // The weights stream past a block of the input that stays in cache.
    schedule.tilesPerBlock =
        std::clamp<int64_t>(target.level2Bytes / 2 / tileInputBytes, 4, kMaxTilesPerBlock);
    schedule.panelsPerTask = 1;
  }
  int64_t blocks = typical(product.batches) * divideCeilSigned(tiles, schedule.tilesPerBlock);
  while (schedule.panelsPerTask > 1 &&
         blocks * divideCeilSigned(panels, schedule.panelsPerTask) < kWantedTasks / 2)
    schedule.panelsPerTask = divideCeilSigned(schedule.panelsPerTask, 2);
  return schedule;
}

int64_t scheduleDepthwise(weave::ConvOp conv, const Target &target) {
  const Dim &width = conv.getType().getShape().back();
  // A row of taps and the inputs under it stay in registers beside the accumulators.
  int64_t taps = weave::shapeOf(conv.getWeights()).back().constant();
  int64_t most = std::clamp<int64_t>(target.vectorRegisters - 2 * taps - 1, 4, 8);
  if (!width.isConstant())
    return most;
  return divideCeilSigned(typical(width), divideCeilSigned(typical(width), most));
}

} // namespace opweave::cpu
