// The cost model for a convolution that feeds a depthwise one.
#include "Lines.h"
#include "Schedule.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace {

using llvm::divideCeilSigned;

/// With fewer rows, a step would not make up for loading the feeder's weights.
constexpr int64_t kLeastRowsPerStep = 48;
/// An epilogue takes about as long as this much depth.
constexpr double kEpilogueSteps = 8;

} // namespace

std::optional<BandSchedule> scheduleBands(weave::ConvOp feeder, weave::ConvOp depthwise,
                                          const Target &target) {
  codegen::Product product(feeder);
  Lines lines = Lines::of(depthwise).value();
  const Shape &result = depthwise.getType().getShape();
  int64_t height = result[2].constant(), lineSize = opweave::product(lines.inner).constant();
  int64_t shared = std::max<int64_t>(lines.span - lines.stride, 0);
  ProductSchedule tile{target.lanesOf(product.element), 0, 0, product.depth, 1, 1};
  auto depth = static_cast<double>(product.depth.constant()) + kEpilogueSteps;
  double own = 2 * productCycles(codegen::Product(depthwise), target);
  double apart = chooseTile(tile, product, target) * depth + own;

  // The longest steps whose ring fits the first-level cache.
  auto inSteps = [&](int64_t perBand) -> std::optional<BandSchedule> {
    auto withStep = [&](int64_t step) {
      int64_t fresh = step * lines.stride;
      return step == perBand
                 ? BandSchedule{tile, perBand, step, 1, fresh + shared}
                 : BandSchedule{tile, perBand, step, 1 + divideCeilSigned(shared, fresh), fresh};
    };
    auto bytesOf = [&](int64_t step) {
      BandSchedule bands = withStep(step);
      return bands.slots * bands.linesPerSlot * lineSize * tile.panelWidth() *
             product.element.bytes;
    };
    int64_t step = perBand;
    while (step > 1 && (bytesOf(step) > kMaxStageBytes ||
                        (bytesOf(step) > target.level1Bytes &&
                         (step - 1) * lines.stride * lineSize >= kLeastRowsPerStep)))
      --step;
    return bytesOf(step) <= kMaxStageBytes ? std::optional(withStep(step)) : std::nullopt;
  };

  std::optional<BandSchedule> best;
  for (int64_t vectors = 1; vectors <= kMaxTileVectors; ++vectors) {
    double once = shapeTile(tile, vectors, product, target) * depth;
    int64_t panels = divideCeilSigned(product.columns.constant(), tile.panelWidth());
    for (int64_t bands = 1; bands <= height; ++bands) {
      int64_t perBand = divideCeilSigned(height, bands), parts = typical(result[0]) * bands;
      if (divideCeilSigned(height, perBand) != bands)
        continue;
      double repeats = 1 + static_cast<double>((bands - 1) * shared) /
                               static_cast<double>(lines.outer[1].constant());
      double unevenness = static_cast<double>(bands * perBand) / static_cast<double>(height);
      double added = (once * repeats + own) * unevenness * imbalance(parts * panels) - apart;
      if (best && added >= best->addedCycles)
        continue;
      if (std::optional<BandSchedule> schedule = inSteps(perBand)) {
        best = schedule;
        best->addedCycles = added;
      }
    }
  }
  if (best) {
    best->feeder.tilesPerBlock = divideCeilSigned(
        std::min(best->linesPerSlot, lines.outer[1].constant()) * lineSize, best->feeder.tileRows);
  }
  return best;
}

} // namespace opweave::cpu
