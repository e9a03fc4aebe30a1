// The cost model, which picks a tile and its schedule, or direct arithmetic.
#include "Plan.h"

#include "../CpuBuilder.h"
#include "../Schedule.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Runtime/Shares.h"
#include "opweave/Transforms/Winograd.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace winograd {
namespace {

using namespace weave;
using llvm::divideCeilSigned;

constexpr int64_t kMaxSlotBytes = 480 << 10;
constexpr int64_t kMaxTilesPerBlock = 56, kMaxTileVectors = 4;
/// With a stride, only the few channels of a picture are worth staging.
constexpr int64_t kMaxStridedChannels = 8;
/// For each core, where all of them are reading.
constexpr double kMemoryBytesPerCycle = 7, kLevel3BytesPerCycle = 16;
/// For each point and vector of channels.
constexpr double kStageCycles = 4, kInputCycles = 3.5, kOutputCycles = 2;
/// For finding a tile, and for its guard.
constexpr double kTileCycles = 100;
/// The share of the direct kernel's time that must be saved, to be worth the larger weights.
constexpr double kMinSaving = 0.15;

double real(int64_t count) { return static_cast<double>(count); }

/// An open batch counts as one image, for which large weights cost most.
int64_t typicalTiles(const Tiling &tiling) {
  return (tiling.images.isConstant() ? tiling.images.constant() : 1) *
         std::max<int64_t>(estimate(tiling.down.tiles() * tiling.across.tiles()), 1);
}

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
  int64_t tiles = typicalTiles(tiling), blocks = divideCeilSigned(tiles, schedule.tilesPerBlock);
  int64_t bands = divideCeilSigned(tiling.outputs, schedule.bandWidth);
  int64_t columns = bands * schedule.bandWidth, tasks = tiling.groups * blocks * bands;

  // The weights come from memory once, while two blocks use them, and then from a cache.
  double once = productCycles(real(tiles) / real(blocks), schedule, tiling, target);
  int64_t bytesPerChannel = kFloat32.bytes * tiling.inputs * schedule.weightsPerPair(tiling);
  int64_t reused = bytesPerChannel * (schedule.hasBandsOutermost ? schedule.bandWidth : columns);
  int64_t slotBytes = Slots(tiling, schedule).size * kFloat32.bytes;
  bool staysClose = reused + slotBytes <= target.level2Bytes * 4 / 5;
  double bytes = real(bytesPerChannel * columns), first = real(std::min<int64_t>(blocks, 2));
  double multiplying =
      overlapped(first * once,
                 bytes / kMemoryBytesPerCycle + (first - 1) * bytes / kLevel3BytesPerCycle) +
      (real(blocks) - first) * overlapped(once, staysClose ? 0 : bytes / kLevel3BytesPerCycle);

  int64_t inputVectors = bands * divideCeilSigned(tiling.inputs, schedule.lanes);
  int64_t visits = bands * (divideCeilSigned(tiling.inputs, schedule.depthBlock) + 1);
  double perPoint = real(inputVectors) * (kInputCycles + (tiling.isStrided() ? kStageCycles : 0)) +
                    real(columns / schedule.lanes) * kOutputCycles;
  // Large slots are partly pushed out by the weights.
  perPoint *= 1 + real(slotBytes) / real(target.level2Bytes);
  double transforming =
      real(tiles) * (real(tiling.points()) * perPoint + real(visits) * kTileCycles);
  return real(tiling.groups) *
         (multiplying * imbalance(tasks * schedule.slices) + transforming * imbalance(tasks));
}

/// As many as leave each of two threads a share that it takes at once.
int64_t slicesOf(const Schedule &schedule, const Tiling &tiling) {
  Dim tasks = tiling.groups * ceilDiv(product(tiling.grid()), schedule.tilesPerBlock) *
              ceilDiv(tiling.outputs, schedule.bandWidth);
  int64_t slices = !schedule.reusesSlots(tiling) && tasks.isConstant()
                       ? std::max<int64_t>(2 * runtime::kMostTasksInOneBite / tasks.constant(), 1)
                       : 1;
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
  // With more sums, LLVM spills some to keep the transforms' constants in registers.
  int64_t sums = target.vectorRegisters * 3 / 4;
  if (!schedule.transformsWeights)
    return std::min(sums, target.vectorRegisters - schedule.tileVectors - 1) / schedule.tileVectors;
  return std::min(sums, target.vectorRegisters - 2 * tiling.across.taps - 2) /
         tiling.across.points();
}

double cyclesWithout(const Tiling &tiling, const Target &target) {
  int64_t lanes = target.lanesOf(kFloat32);
  double weights = real(tiling.groups * divideCeilSigned(tiling.outputs, lanes) * tiling.channels *
                        tiling.down.windowSize * tiling.across.windowSize);
  double pixels = real((tiling.images.isConstant() ? tiling.images.constant() : 1) *
                       estimate(tiling.down.resultSize * tiling.across.resultSize));
  return overlapped(1.05 * weights * pixels / real(target.fmaPipes),
                    weights * real(target.vectorBytes) / kMemoryBytesPerCycle);
}

/// The taps of a phase, down and across. Empty unless each window reaches into the input.
std::optional<std::array<int64_t, 2>> tapsOf(ConvOp conv) {
  const Shape &weights = shapeOf(conv.getWeights());
  std::span<const Dim> window = std::span(weights).subspan(3);
  if (window.empty() || window.size() > 2 || product(window) == 1 || conv.isDepthwise() ||
      (isStrided(conv) && weights[2].constant() > kMaxStridedChannels))
    return std::nullopt;
  std::array<int64_t, 2> taps{1, 1};
  for (size_t i = 0; i < window.size(); ++i) {
    int64_t size = window[i].constant(), stride = conv.getStrides()[i];
    int64_t dilation = conv.getDilations()[i];
    const Dim &before = conv.getBefore()[i], &after = conv.getAfter()[i];
    // An open size may be 0.
    Dim most = shapeOf(conv.getInput())[2 + i].isConstant() ? max(before, after) : before + after;
    if (stride > std::min<int64_t>(size, 2) || (isStrided(conv) && dilation > 1) ||
        !isNonNegative((size - 1) * dilation - most))
      return std::nullopt;
    taps[2 - window.size() + i] = divideCeilSigned(size, stride);
  }
  return taps;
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

/// By band, block of depth and panel, with the taps of each input channel together.
Layout weightsLayout(ConvOp conv, const Schedule &schedule) {
  const Shape &shape = shapeOf(conv.getWeights());
  std::vector<Layout::Block> blocks{{1, schedule.panels()}, {2, schedule.depthBlock}};
  for (int64_t axis = 3; axis < std::ssize(shape); ++axis)
    blocks.push_back({axis, shape[axis].constant()});
  blocks.push_back({1, schedule.panelWidth()});
  return Layout(identityOrder(std::ssize(shape)), blocks);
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
  int64_t lanes = target.lanesOf(kFloat32), tiles = typicalTiles(tiling);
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
          consider({lanes, block, band, depth, 0, vectors});
          if (vectors == 1)
            consider({lanes, block, band, depth, 0, vectors, /*transformsWeights=*/true});
        }
  return best;
}

Tiling tilingOf(ConvOp conv) {
  auto outputs = conv->getAttrOfType<mlir::DenseI64ArrayAttr>(kWinogradTile);
  std::array<int64_t, 2> taps = tapsOf(conv).value();
  return {conv, {{{outputs[0], taps[0]}, {outputs[1], taps[1]}}}};
}

} // namespace winograd

std::optional<WinogradPlan> planWinograd(weave::ConvOp conv, const Target &target) {
  using namespace winograd;
  std::optional<std::array<int64_t, 2>> taps = tapsOf(conv);
  if (!taps || target.hasStrictMath || target.device ||
      product(weave::shapeOf(conv.getInput())) * product(conv.getType().getShape()) == 0)
    return std::nullopt;
  std::optional<Schedule> best;
  Filters filters;
  // The short sums of a picture round little, so it can afford a larger tile.
  int64_t maxPoints = isStrided(conv) ? 8 : 6;
  for (const MinimalFilter &down : MinimalFilter::choicesFor((*taps)[0], maxPoints))
    for (const MinimalFilter &across : MinimalFilter::choicesFor((*taps)[1], maxPoints)) {
      Tiling tiling(conv, {down, across});
      std::optional<Schedule> schedule = scheduleTiles(tiling, target);
      if (schedule &&
          schedule->cycles <
              (best ? best->cycles : (1 - kMinSaving) * cyclesWithout(tiling, target))) {
        best = schedule;
        filters = {down, across};
      }
    }
  if (!best)
    return std::nullopt;
  WinogradPlan plan{filters, weightsLayout(conv, *best)};
  // In the order of use: by band, block of depth, slice, point and panel.
  if (!best->transformsWeights)
    plan.transformedLayout = Layout({0, 3, 2, 1}, {{3, best->slices},
                                                   {1, filters[0].points() * filters[1].points()},
                                                   {3, best->panelsPerSlice()},
                                                   {2, best->depthBlock},
                                                   {3, best->panelWidth()}});
  return plan;
}

} // namespace opweave::cpu
