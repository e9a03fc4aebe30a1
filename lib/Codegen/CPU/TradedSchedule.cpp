// The cost model of traded products, fitted to Zen 5. Costs are in cycles.
#include "CodedLoops.h"
#include "Traded.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/KernelForms.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace {

using codegen::Product;
using llvm::divideCeilSigned;

constexpr int64_t kMaxTileRows = 12, kMinTileVectors = 2, kMaxTileVectors = 3,
                  kMaxTilesPerBlock = 48;
/// Two scalars of a row, and the sums that are about to be multiplied.
constexpr int64_t kSpareRegisters = 4;
/// For the packed rows and the partial sums.
constexpr int64_t kMaxStackBytes = 320 << 10;
constexpr double kPackVector = 6, kPackRow = 60;
/// Starting, testing and unscaling a tile, and each vector of it.
constexpr double kTile = 40, kTileVector = 2.5;
/// For a vector of weights from memory, and the part of that which arithmetic never hides.
constexpr double kFetch = 10, kUnhiddenFetch = 0.6;
/// For a vector that another core wrote.
constexpr double kSharedVector = 4;
/// How much slower arithmetic is if what it uses would fill the second-level cache.
constexpr double kFullCache = 0.3;
/// How likely each number of threads is.
constexpr std::array kThreadCounts{std::pair(2, 0.85), std::pair(4, 0.1), std::pair(8, 0.05)};
/// A smaller gain is within the model's error, and not worth the rounding.
constexpr double kLeastGain = 1.06;

double real(int64_t value) { return static_cast<double>(value); }

/// Prices schedules for one number of rows.
class Costs {
public:
  Costs(const Product &product, const Target &target, int64_t rows)
      : target(target), lanes(target.lanesOf(kFloat32)), rows(rows),
        columns(product.columns.constant()), depth(product.depth.constant()),
        taps(opweave::product(product.taps).constant()),
        weights(real(divideCeilSigned(columns, lanes) * depth * taps)),
        isResident(depth * taps * columns * kFloat32.bytes <= target.level2Bytes / 2) {
    direct = directCycles(product, target) * real(rows) / real(typical(product.rows));
    direct = std::max(direct, isResident ? 0 : weights * kFetch);
    // A prologue is stored in any case.
    if (weave::hasStagedInput(product.op))
      direct += real(rows * depth) / real(lanes) * kPackVector / 2;
  }

  /// The time of `schedule` over that of direct arithmetic.
  double shareOf(const TradedSchedule &schedule) const {
    int64_t blocks = schedule.blocksIn(rows).constant();
    int64_t panels = divideCeilSigned(columns, schedule.panelWidth());
    int64_t partialSums = schedule.depthBlock < depth ? schedule.panelsPerPass : 0;
    int64_t steps = taps * schedule.depthBlock;
    double crowding =
        real(kFloat32.bytes * (rows / blocks * (steps + partialSums * schedule.panelWidth()) +
                               2 * steps * schedule.panelWidth())) /
        real(target.level2Bytes);
    double arithmetic =
        real(panels) * panelCycles(schedule) * (1 + kFullCache * crowding * crowding);
    // Weights that stay in the cache are fetched once by each of a few threads.
    double fetches = real(isResident ? std::min<int64_t>(blocks, 2) : blocks);
    double waiting = fetches * std::max(weights * kFetch - arithmetic / real(blocks), 0.0) +
                     real(blocks) * weights * kUnhiddenFetch / (isResident ? 3 : 1);
    // Threads that share a block read what the others wrote, here and in the next kernel.
    if (blocks % 2 != 0)
      waiting += real(rows / blocks * (depth + columns)) / real(lanes) * kSharedVector;

    int64_t groups = schedule.groupsIn(rows, panels).constant();
    double panel = (arithmetic + waiting) / real(blocks * panels);
    double packing = packCycles(schedule.depthBlock) / real(blocks), cycles = 0;
    for (auto [threads, likelihood] : kThreadCounts) {
      int64_t share = divideCeilSigned(divideCeilSigned(blocks * groups, threads) * panels, groups);
      int64_t passes = share / panels * divideCeilSigned(panels, schedule.panelsPerPass) +
                       divideCeilSigned(share % panels, schedule.panelsPerPass);
      cycles += likelihood * real(threads) * (panel * real(share) + packing * real(passes));
    }
    return cycles / direct;
  }

private:
  double packCycles(int64_t block) const {
    return real(rows * (depth / block)) *
           (real(taps * divideCeilSigned(block, lanes)) * kPackVector + kPackRow);
  }

  /// For two steps of depth. A sum that does not trade waits for two FMAs in turn.
  double pairCycles(int64_t height, int64_t vectors) const {
    int64_t sums = height * vectors;
    return std::max(
        {real(2 * sums - tradedAmong(sums, target)) / real(target.fmaPipes) + 0.55 * real(vectors),
         2.3 * real(height + vectors) / real(target.loadsPerCycle), 2.7 * real(target.fmaLatency)});
  }

  double panelCycles(const TradedSchedule &schedule) const {
    int64_t vectors = schedule.tileVectors;
    auto cyclesOf = [&](int64_t height) {
      return pairCycles(height, vectors) * real(taps * depth / 2) +
             (kTile + kTileVector * real(height * vectors)) * real(depth / schedule.depthBlock);
    };
    int64_t tiles = (schedule.blocksIn(rows) * schedule.tilesPerBlockOf(rows)).constant();
    int64_t tall = rows % tiles;
    return real(tall) * cyclesOf(rows / tiles + 1) + real(tiles - tall) * cyclesOf(rows / tiles);
  }

  const Target &target;
  int64_t lanes, rows, columns, depth, taps;
  /// In vectors.
  double weights;
  bool isResident;
  double direct;
};

/// An open number of rows may be small or large, and one schedule must suit all.
std::vector<int64_t> likelyCounts(const Dim &rows) {
  if (rows.isConstant())
    return {rows.constant()};
  int64_t least = typical(rows.substitute([](const Dim::Atom &) { return Dim(1); }));
  std::vector<int64_t> counts;
  for (int64_t count : {32, 128, 512})
    counts.push_back(divideCeilSigned(count, least) * least);
  return counts;
}

/// The largest few whose weights take a small part of the second-level cache.
std::vector<int64_t> depthBlocks(int64_t depth, int64_t unit, int64_t stepBytes,
                                 const Target &target) {
  std::vector<int64_t> blocks;
  for (int64_t block = std::min(target.level2Bytes / 8 / stepBytes, depth);
       block > 0 && blocks.size() < 3; --block)
    if (depth % block == 0 && block % unit == 0)
      blocks.push_back(block);
  return blocks;
}

std::optional<TradedSchedule> search(const Product &product, const Target &target) {
  std::vector<int64_t> counts = likelyCounts(product.rows);
  std::vector<Costs> cases;
  for (int64_t rows : counts)
    cases.emplace_back(product, target, rows);
  int64_t depth = product.depth.constant(), taps = opweave::product(product.taps).constant();
  std::optional<TradedSchedule> best;
  double bestShare = real(std::ssize(cases)) / kLeastGain;
  auto consider = [&](TradedSchedule schedule) {
    int64_t width = schedule.panelWidth();
    int64_t room = kMaxStackBytes / kFloat32.bytes / (schedule.tilesPerBlock * schedule.tileRows) -
                   taps * schedule.depthBlock;
    schedule.panelsPerPass = divideCeilSigned(product.columns.constant(), width);
    if (schedule.depthBlock < depth)
      schedule.panelsPerPass = std::min(schedule.panelsPerPass, room / width);
    if (room < 0 || schedule.panelsPerPass == 0)
      return;
    double share = 0;
    for (const Costs &costs : cases)
      share += costs.shareOf(schedule);
    if (share < bestShare)
      std::tie(best, bestShare) = std::pair(schedule, share);
  };

  std::optional<weave::CodedWeights> coded = weave::CodedWeights::of(product.op);
  int64_t lanes = target.lanesOf(kFloat32), unit = coded ? coded->word.length() : kTradedSteps;
  for (int64_t vectors = kMinTileVectors; vectors <= kMaxTileVectors; ++vectors) {
    // Each vector of columns also holds two steps of weights.
    int64_t most = std::min((target.vectorRegisters - kSpareRegisters) / vectors - 2, kMaxTileRows);
    int64_t tiles = divideCeilSigned(counts.back(), most);
    for (int64_t block : depthBlocks(depth, unit, taps * vectors * lanes * kFloat32.bytes, target))
      for (int64_t perBlock = 1; perBlock <= std::min(tiles, kMaxTilesPerBlock); ++perBlock) {
        TradedSchedule schedule{lanes, most, vectors, block, perBlock};
        if (product.rows.isConstant()) {
          Dim count = schedule.blocksIn(product.rows) * schedule.tilesPerBlockOf(product.rows);
          schedule.tileRows = ceilDiv(product.rows, count).constant();
        }
        consider(schedule);
      }
  }
  return best;
}

} // namespace

std::optional<TradedSchedule> scheduleTraded(const codegen::Product &product,
                                             const Target &target) {
  if (product.element != kFloat32 || product.batches != 1 || !product.depth.isConstant() ||
      !product.columns.isConstant() || product.flops() == 0 || estimate(product.rows) < 2 ||
      target.addPipes == 0)
    return std::nullopt;
  if (weave::CodedWeights::of(product.op) && decodesInTiles(product))
    return std::nullopt;
  // Packing would compute a prologue again for each tap.
  if (weave::hasStagedInput(product.op) && opweave::product(product.taps) != 1)
    return std::nullopt;
  return search(product, target);
}

} // namespace opweave::cpu
