// The cost model, which schedules the tiles of a convolution. Costs are in cycles.
#include "Schedule.h"

#include "../CpuBuilder.h"
#include "../Dots.h"
#include "../Schedule.h"
#include "opweave/Runtime/Shares.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu::winograd {
namespace {

using llvm::divideCeilSigned;

constexpr int64_t kMaxSlotBytes = 480 << 10;
constexpr int64_t kMaxTilesPerBlock = 56, kMaxTileVectors = 4;
/// Stored, the transformed weights of bytes take eight times their room. A smaller map would gain
/// too little for that.
constexpr int64_t kLeastPixelsToStore = 100;
/// For each core, where all of them are reading.
constexpr double kMemoryBytesPerCycle = 6, kLevel3BytesPerCycle = 16;
/// What a core can count on of that cache.
constexpr int64_t kLevel3Bytes = 5 << 20;
/// For each point and vector of channels.
constexpr double kInputCycles = 3.5, kOutputCycles = 2;
/// For finding a tile, and for its guard.
constexpr double kTileCycles = 100, kUnguardedTileCycles = 50;
/// For each vector in the stage of a picture.
constexpr double kStageCycles = 10;

double real(int64_t count) { return static_cast<double>(count); }

/// Arithmetic and reading overlap, but never perfectly.
double overlapped(double arithmetic, double reading) {
  return std::max(arithmetic, reading) + 0.05 * std::min(arithmetic, reading);
}

/// For one step of depth, one point and one panel.
double stepCycles(int64_t rows, const Schedule &schedule, const Tiling &tiling,
                  const Target &target) {
  double products = real(rows * schedule.tileVectors), loads = real(rows + schedule.tileVectors);
  double latency = real(target.fmaLatency) * 1.1, slowdown = 1;
  if (schedule.transformsWeights) {
    // Each row of points loads and combines most of the taps again, best from the nearest cache.
    int64_t taps = schedule.weightsPerPair(tiling);
    products += 0.8 * real(taps) / real(tiling.across.points());
    loads = 1.1 * products;
    latency /= real(tiling.across.points());
    int64_t bytes =
        schedule.depthBlock * (taps * schedule.lanes + tiling.points() * rows) * kFloat32.bytes;
    slowdown += 0.2 * std::clamp(real(bytes) / real(target.level1Bytes) - 0.8, 0.0, 1.0);
  }
  double bound =
      std::max({products / real(target.fmaPipes), loads / real(target.loadsPerCycle), latency});
  return slowdown * (bound + 0.04 * loads + 0.1 * real(schedule.tileVectors - 1));
}

/// For all the channels and points of one block of `tiles`.
double productCycles(double tiles, const Schedule &schedule, const Tiling &tiling,
                     const Target &target) {
  int64_t height = schedule.tileRows, count = divideCeilSigned(schedule.tilesPerBlock, height);
  int64_t depthBlocks = divideCeilSigned(tiling.inputs, schedule.depthBlock);
  double tall = std::max(tiles - real(count * (height - 1)), 0.0);
  double step = tall * stepCycles(height, schedule, tiling, target) +
                (real(count) - tall) * stepCycles(height - 1, schedule, tiling, target);
  double loops =
      real(count * depthBlocks) / real(schedule.transformsWeights ? tiling.across.points() : 1);
  double spills = 0.7 * tiles * real(schedule.tileVectors * (2 * depthBlocks - 1));
  int64_t panels = divideCeilSigned(tiling.outputs, schedule.bandWidth) * schedule.panels();
  return real(panels * tiling.points()) * (real(tiling.inputs) * step + spills + 10 * loops);
}

double cyclesOf(const Schedule &schedule, const Tiling &tiling, const Target &target) {
  int64_t tiles = tiling.typicalTiles, blocks = divideCeilSigned(tiles, schedule.tilesPerBlock);
  int64_t bands = divideCeilSigned(tiling.outputs, schedule.bandWidth);
  int64_t columns = bands * schedule.bandWidth, tasks = tiling.groups * blocks * bands;

  // The weights come from memory once, while two blocks use them, and then from where they fit.
  double once = productCycles(real(tiles) / real(blocks), schedule, tiling, target);
  int64_t bytesPerChannel =
      schedule.weightBytes(tiling) * tiling.inputs * schedule.weightsPerPair(tiling);
  int64_t reused = bytesPerChannel * (schedule.hasBandsOutermost ? schedule.bandWidth : columns);
  int64_t slotBytes = Slots(tiling, schedule).size * kFloat32.bytes;
  bool staysClose = reused + slotBytes <= target.level2Bytes * 4 / 5;
  double bytes = real(bytesPerChannel * columns), first = real(std::min<int64_t>(blocks, 2));
  double rate = reused <= kLevel3Bytes ? kLevel3BytesPerCycle : kMemoryBytesPerCycle;
  double multiplying = overlapped(first * once, bytes / kMemoryBytesPerCycle +
                                                    (first - 1) * bytes / kLevel3BytesPerCycle) +
                       (real(blocks) - first) * overlapped(once, staysClose ? 0 : bytes / rate);

  int64_t inputVectors = bands * divideCeilSigned(tiling.inputs, schedule.lanes);
  int64_t visits = bands * (divideCeilSigned(tiling.inputs, schedule.depthBlock) + 1);
  double perPoint =
      real(inputVectors) * kInputCycles + real(columns / schedule.lanes) * kOutputCycles;
  // Large slots are partly pushed out by the weights.
  perPoint *= 1 + real(slotBytes) / real(target.level2Bytes);
  double transforming =
      real(tiles) * (real(tiling.points()) * perPoint +
                     real(visits) * (tiling.isExact() ? kUnguardedTileCycles : kTileCycles));
  if (tiling.isStrided())
    transforming += kStageCycles * real(blocks * inputVectors * tiling.down.points() *
                                        (stageWidthOf(tiling, schedule) + schedule.lanes));
  return real(tiling.groups) *
         (multiplying * imbalance(tasks * schedule.slices) + transforming * imbalance(tasks));
}

/// As many as leave each of two threads a share that it takes at once.
int64_t slicesOf(const Schedule &schedule, const Tiling &tiling) {
  if (schedule.reusesSlots(tiling) || tiling.hasOpenSize)
    return 1;
  int64_t tasks = tiling.groups * divideCeilSigned(tiling.typicalTiles, schedule.tilesPerBlock) *
                  divideCeilSigned(tiling.outputs, schedule.bandWidth);
  int64_t slices = std::max<int64_t>(2 * runtime::kMostTasksInOneBite / tasks, 1);
  while (schedule.panels() % slices != 0)
    --slices;
  return slices;
}

/// The sizes, in whole `unit`s, that cut `total` into 1, 2, 3, ... nearly equal parts.
std::vector<int64_t> evenCuts(int64_t total, int64_t unit, int64_t most) {
  std::vector<int64_t> sizes;
  int64_t units = divideCeilSigned(total, unit);
  for (int64_t size = std::min(units, most / unit); size > 0; --size)
    if (size == divideCeilSigned(units, divideCeilSigned(units, size)))
      sizes.push_back(size * unit);
  return sizes;
}

/// The most tiles whose sums stay in registers.
int64_t maxRowsOf(const Schedule &schedule, const Tiling &tiling, const Target &target) {
  // With more sums, LLVM spills some of them.
  int64_t sums = target.vectorRegisters * 3 / 4;
  int64_t spare = tiling.isExact() && !hasDotInstruction(target, kInt16) ? 2 : 1;
  if (!schedule.transformsWeights)
    return std::min(sums, target.vectorRegisters - schedule.tileVectors - spare) /
           schedule.tileVectors;
  return std::min(sums, target.vectorRegisters - 2 * tiling.across.taps - 2) /
         tiling.across.points();
}

/// Addresses a multiple of 4 KB apart compete for the cache, and look alike to a store buffer. So
/// the slots of a row of points, and those of a column, keep a few lines clear of that.
int64_t pitchFor(int64_t floats, const Tiling &tiling) {
  constexpr int64_t kLineFloats = kCacheLine / 4, kLinesInPage = 64, kClearance = 2;
  auto clashes = [](int64_t lines, int64_t count) {
    return llvm::any_of(llvm::seq<int64_t>(1, count), [&](int64_t i) {
      return (i * lines + kClearance) % kLinesInPage <= 2 * kClearance;
    });
  };
  int64_t lines = divideCeilSigned(floats, kLineFloats);
  while (clashes(lines, tiling.across.points()) ||
         clashes(lines * tiling.across.points(), tiling.down.points()))
    ++lines;
  return lines * kLineFloats;
}

} // namespace

Slots::Slots(const Tiling &tiling, const Schedule &schedule)
    : inputsPitch(pitchFor(schedule.tilesPerBlock * schedule.depthBlock, tiling)),
      productsPitch(pitchFor(schedule.tilesPerBlock * schedule.bandWidth, tiling)) {
  inputsStart = tiling.points() * productsPitch;
  if (schedule.reusesSlots(tiling))
    inputsStart = inputsPitch = productsPitch = std::max(inputsPitch, productsPitch);
  size = inputsStart + tiling.points() * inputsPitch;
}

int64_t stageWidthOf(const Tiling &tiling, const Schedule &schedule) {
  int64_t pixels = schedule.tilesPerBlock * tiling.across.outputs + tiling.across.taps - 1;
  return divideCeilSigned(pixels, schedule.lanes) * schedule.lanes;
}

std::optional<Schedule> scheduleTiles(const Tiling &tiling, const Target &target) {
  constexpr int64_t kMaxChannels = 512;
  int64_t lanes = target.lanesOf(kFloat32), tiles = tiling.typicalTiles;
  int64_t budget = std::min(kMaxSlotBytes, target.level2Bytes * 3 / 4);
  std::optional<Schedule> best;
  auto consider = [&](Schedule schedule) {
    int64_t most = maxRowsOf(schedule, tiling, target);
    int64_t floats = Slots(tiling, schedule).size;
    if (tiling.isStrided())
      floats += tiling.down.points() * stageWidthOf(tiling, schedule) * schedule.depthBlock;
    if (most < 1 || floats * kFloat32.bytes > budget ||
        (tiling.isStrided() && !schedule.reusesSlots(tiling)))
      return;
    schedule.tileRows =
        divideCeilSigned(schedule.tilesPerBlock, divideCeilSigned(schedule.tilesPerBlock, most));
    schedule.hasBandsOutermost = tiling.outputs > tiles;
    schedule.slices = slicesOf(schedule, tiling);
    schedule.cycles = cyclesOf(schedule, tiling, target);
    if (!best || schedule.cycles < best->cycles)
      best = schedule;
  };
  for (int64_t block : evenCuts(tiles, 1, kMaxTilesPerBlock))
    for (int64_t depth : evenCuts(tiling.inputs, lanes, kMaxChannels))
      for (int64_t vectors = 1; vectors <= kMaxTileVectors; ++vectors)
        for (int64_t band : evenCuts(tiling.outputs, vectors * lanes, kMaxChannels)) {
          if (!tiling.isExact() || tiling.typicalPixels >= kLeastPixelsToStore)
            consider({lanes, block, band, depth, 0, vectors});
          if (vectors == 1)
            consider({lanes, block, band, depth, 0, vectors, /*transformsWeights=*/true});
        }
  return best;
}

double cyclesWithout(const Tiling &tiling, const Target &target) {
  int64_t lanes = target.lanesOf(kFloat32);
  double weights = real(tiling.groups * divideCeilSigned(tiling.outputs, lanes) * tiling.channels *
                        tiling.down.windowSize * tiling.across.windowSize) *
                   real(tiling.inputElement.bytes) / 4;
  // Deep products can trade multiplications for additions.
  bool trades =
      !tiling.isExact() && target.addPipes > 0 && tiling.groups == 1 && tiling.channels >= lanes;
  return overlapped((trades ? 0.9 : 1.05) * weights * real(tiling.typicalPixels) /
                        real(target.fmaPipes),
                    weights * real(target.vectorBytes) / kMemoryBytesPerCycle);
}

} // namespace opweave::cpu::winograd
