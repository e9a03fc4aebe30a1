// The cost model of traded products, fitted to Zen 5. Costs are in cycles.
#include "Schedule.h"
#include "Traded.h"
#include "opweave/Dialect/KernelForms.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace {

using llvm::divideCeilSigned;

constexpr int64_t kMaxTileRows = 8, kMaxTileVectors = 4, kMaxTilesPerBlock = 48;
constexpr int64_t kMaxPanelGroups = 64;
/// Two scalars of a row, and the sums that are about to be multiplied.
constexpr int64_t kSpareRegisters = 6;
/// For the packed rows and the partial sums.
constexpr int64_t kMaxStackBytes = 448 << 10;
constexpr double kPackVector = 3.5, kPackRow = 25;
/// Starting, testing and unscaling a tile, and each vector of it.
constexpr double kTile = 30, kTileVector = 2.5;
/// For a vector of weights from memory, and the part of that which arithmetic never hides.
constexpr double kFetch = 8, kUnhiddenFetch = 0.6;
/// A smaller gain is within the model's error, and not worth the rounding.
constexpr double kLeastGain = 1.06;

double real(int64_t value) { return static_cast<double>(value); }

class Planner {
public:
  Planner(const codegen::Product &product, const Target &target)
      : product(product), target(target), lanes(target.lanesOf(kFloat32)),
        rows(typical(product.rows)), columns(product.columns.constant()),
        depth(product.depth.constant()), taps(opweave::product(product.taps).constant()) {}

  std::optional<TradedSchedule> plan() {
    double weights = real(divideCeilSigned(columns, lanes) * depth * taps);
    bestCycles =
        std::max(directCycles(product, target), isResident() ? 0 : weights * kFetch) / kLeastGain;
    // A prologue is packed in any case.
    if (weave::hasStagedInput(product.op))
      bestCycles += packCycles(depth);
    for (int64_t vectors = 2; vectors <= kMaxTileVectors; ++vectors) {
      int64_t height =
          std::min((target.vectorRegisters - kSpareRegisters) / vectors - 2, kMaxTileRows);
      if (height < 2 || rows < 2)
        continue;
      if (product.rows.isConstant())
        height = divideCeilSigned(rows, divideCeilSigned(rows, height));
      tryDepthBlocks({lanes, height, vectors});
    }
    return best;
  }

private:
  bool isResident() const {
    return depth * taps * columns * kFloat32.bytes <= target.level2Bytes / 2;
  }

  double packCycles(int64_t block) const {
    return real(rows * (depth / block)) *
           (real(taps * divideCeilSigned(block, lanes)) * kPackVector + kPackRow);
  }

  /// For two steps of depth. A sum that does not trade waits for two FMAs in turn.
  double pairCycles(int64_t height, int64_t vectors) const {
    int64_t sums = height * vectors, traded = tradedAmong(sums, target);
    double loads = real(2 * (height + vectors));
    return std::max({real(2 * sums - traded) / real(target.fmaPipes) + 0.08 * loads,
                     1.15 * loads / real(target.loadsPerCycle), 2.7 * real(target.fmaLatency)});
  }

  /// For all tiles of a panel of `vectors`, through one block of depth.
  double panelCycles(const TradedSchedule &schedule, int64_t vectors) const {
    auto cyclesOf = [&](int64_t height) {
      return pairCycles(height, vectors) * real(taps * schedule.depthBlock / 2) + kTile +
             kTileVector * real(height * vectors);
    };
    int64_t tiles = divideCeilSigned(rows, schedule.tileRows), tall = rows % tiles;
    return real(tall) * cyclesOf(rows / tiles + 1) + real(tiles - tall) * cyclesOf(rows / tiles);
  }

  /// A block of weights and the next share the second-level cache with the packed rows.
  void tryDepthBlocks(TradedSchedule schedule) {
    int64_t most = target.level2Bytes / 4 / (taps * schedule.panelWidth() * kFloat32.bytes);
    int64_t tried = 0;
    for (int64_t block = std::min(most, depth); block > 0 && tried < 3; --block)
      if (depth % block == 0 && block % kTradedSteps == 0) {
        schedule.depthBlock = block;
        tryTasks(schedule);
        ++tried;
      }
  }

  void tryTasks(TradedSchedule schedule) {
    int64_t width = schedule.panelWidth(), depthBlocks = depth / schedule.depthBlock;
    int64_t tiles = divideCeilSigned(rows, schedule.tileRows);
    int64_t panels = divideCeilSigned(columns, width);
    double arithmetic = real(columns / width) * panelCycles(schedule, schedule.tileVectors);
    if (columns % width != 0)
      arithmetic += panelCycles(schedule, divideCeilSigned(columns % width, lanes));
    arithmetic *= real(depthBlocks);
    double weights = real(panels * schedule.tileVectors * depth * taps);

    for (int64_t perBlock = 1; perBlock <= std::min(tiles, kMaxTilesPerBlock); ++perBlock) {
      int64_t blocks = divideCeilSigned(tiles, perBlock);
      // Weights that stay in the cache are fetched once by each of a few threads.
      double fetches = real(isResident() ? std::min<int64_t>(blocks, 2) : blocks);
      double stall = std::max(weights * kFetch - arithmetic / real(blocks), 0.0);
      double streamed = arithmetic + fetches * stall +
                        real(blocks) * weights * kUnhiddenFetch / (isResident() ? 3 : 1);
      for (int64_t groups = 1; groups <= std::min(panels, kMaxPanelGroups); ++groups) {
        int64_t perGroup = divideCeilSigned(panels, groups);
        int64_t perRow = taps * schedule.depthBlock + (depthBlocks > 1 ? perGroup * width : 0);
        if (perBlock * schedule.tileRows * perRow * kFloat32.bytes >
            std::min(kMaxStackBytes, target.level2Bytes * 7 / 16))
          continue;
        // Uneven groups matter as far as threads get few of them.
        double uneven = 1 + (real(perGroup * groups) / real(panels) - 1) / real(blocks * groups);
        double cycles = (streamed + real(groups) * packCycles(schedule.depthBlock)) *
                        imbalance(blocks * groups) * uneven;
        if (cycles < bestCycles) {
          bestCycles = cycles;
          schedule.tilesPerBlock = perBlock;
          schedule.panelGroups = groups;
          best = schedule;
        }
      }
    }
  }

  const codegen::Product &product;
  const Target &target;
  const int64_t lanes, rows, columns, depth, taps;
  std::optional<TradedSchedule> best;
  double bestCycles = 0;
};

} // namespace

std::optional<TradedSchedule> scheduleTraded(const codegen::Product &product,
                                             const Target &target) {
  if (product.element != kFloat32 || product.batches != 1 || !product.depth.isConstant() ||
      !product.columns.isConstant() || product.flops() == 0 || target.addPipes == 0)
    return std::nullopt;
  // Packing would compute a prologue again for each tap.
  if (weave::hasStagedInput(product.op) && opweave::product(product.taps) != 1)
    return std::nullopt;
  return Planner(product, target).plan();
}

} // namespace opweave::cpu
