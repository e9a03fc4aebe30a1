// The cost models. They see shapes and the target's description, and nothing else.
#include "Schedule.h"

#include "CodedLoops.h"
#include "Dots.h"
#include "Lines.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/KernelForms.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace {

using llvm::divideCeilSigned;

/// Enough for the threads of a large machine to share, and for a late one to be helped out.
constexpr int64_t kWantedTasks = 16;
constexpr int64_t kMaxTilesPerBlock = 48;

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

/// Makes blocks smaller where a few more tasks would be shared more evenly.
void balanceBlocks(ProductSchedule &schedule, const codegen::Product &product) {
  int64_t tiles = divideCeilSigned(typical(product.rows), schedule.tileRows);
  int64_t perBlock = typical(
      product.batches * ceilDiv(product.columns, schedule.panelsPerTask * schedule.panelWidth()));
  auto costOf = [&](int64_t tilesPerBlock) {
    // The first tile of a block waits for the weights, which costs about half a tile.
    int64_t blocks = divideCeilSigned(tiles, tilesPerBlock);
    return imbalance(blocks * perBlock) * static_cast<double>(2 * tiles + blocks);
  };
  for (int64_t smaller = schedule.tilesPerBlock; smaller > 0 && product.rows.isConstant();
       --smaller)
    if (costOf(smaller) < costOf(schedule.tilesPerBlock))
      schedule.tilesPerBlock = smaller;
}

ProductSchedule scheduleUnstaged(const codegen::Product &product, const Target &target) {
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
  balanceBlocks(schedule, product);
  return schedule;
}

int64_t stageBytes(const codegen::Product &product, const Lines &lines, int64_t rows) {
  return lines.capacityFor(rows) * (opweave::product(lines.inner) * product.depth).constant() *
         product.element.bytes;
}

/// Each task stages its own input, so it takes all the columns if their weights stay in the cache.
ProductSchedule scheduleStaged(const codegen::Product &product, const Target &target) {
  ProductSchedule schedule = scheduleUnstaged(product, target);
  Lines lines = Lines::of(product.op).value();
  int64_t tiles = divideCeilSigned(typical(product.rows), schedule.tileRows);
  int64_t budget = kMaxStageBytes;
  if (typical(opweave::product(weave::shapeOf(product.op->getOperand(1)))) *
          product.element.bytes <=
      target.level2Bytes / 2) {
    schedule.panelsPerTask = divideCeilSigned(typical(product.columns), schedule.panelWidth());
    schedule.tilesPerBlock =
        std::min(divideCeilSigned(tiles, kWantedTasks / 2), 2 * kMaxTilesPerBlock);
    budget = lines.inner.empty() ? target.level1Bytes / 2 : budget;
  }
  while (schedule.tilesPerBlock > 1 &&
         stageBytes(product, lines, schedule.tilesPerBlock * schedule.tileRows) > budget)
    --schedule.tilesPerBlock;
  balanceBlocks(schedule, product);
  return schedule;
}

} // namespace

double shapeTile(ProductSchedule &schedule, int64_t vectors, const codegen::Product &product,
                 const Target &target) {
  int64_t rows = typical(product.rows), columns = typical(product.columns);
  // Besides the accumulators: the weights and one input, or for one row just that input.
  // Integers without a dot product need another for the product.
  int64_t spare =
      product.element.isFloat() || hasDotInstruction(target, product.inputElement) ? 1 : 2;
  int64_t height =
      std::min((target.vectorRegisters - vectors - spare) / vectors, target.rowPointers);
  height = std::max<int64_t>(height, 1);
  int64_t tiles = divideCeilSigned(rows, height);
  if (product.rows.isConstant())
    height = divideCeilSigned(rows, tiles);
  int64_t tall = std::max<int64_t>(rows - tiles * (height - 1), 0);
  schedule.tileRows = height;
  schedule.tileVectors = vectors;
  return static_cast<double>(divideCeilSigned(columns, vectors * schedule.lanes)) *
         (static_cast<double>(tall) * stepCycles(height, vectors, target) +
          static_cast<double>(tiles - tall) * stepCycles(height - 1, vectors, target));
}

double chooseTile(ProductSchedule &schedule, const codegen::Product &product,
                  const Target &target) {
  auto cyclesOf = [&](int64_t vectors) { return shapeTile(schedule, vectors, product, target); };
  auto choices = llvm::to_vector(llvm::seq<int64_t>(1, kMaxTileVectors + 1));
  return cyclesOf(
      *llvm::min_element(choices, [&](int64_t a, int64_t b) { return cyclesOf(a) < cyclesOf(b); }));
}

double imbalance(int64_t tasks) {
  double sum = 0;
  for (auto [threads, weight] : {std::pair(2, 0.75), std::pair(4, 0.2), std::pair(8, 0.05)})
    sum += weight * static_cast<double>(divideCeilSigned(tasks, threads) * threads);
  return sum / static_cast<double>(tasks);
}

ProductSchedule scheduleProduct(const codegen::Product &product, const Target &target) {
  if (weave::CodedWeights::of(product.op))
    return scheduleCoded(product, target);
  auto fusion = llvm::dyn_cast<weave::FusionOp>(product.op->getParentOp());
  if (fusion && product.op == weave::feederOf(fusion))
    return scheduleBands(llvm::cast<weave::ConvOp>(product.op),
                         llvm::cast<weave::ConvOp>(fusion.getContraction()), target)
        .value()
        .feeder;
  return (weave::hasStagedInput(product.op) ? scheduleStaged : scheduleUnstaged)(product, target);
}

double productCycles(const codegen::Product &product, const Target &target) {
  return static_cast<double>(typical(product.flops())) /
         static_cast<double>(2 * target.fmaPipes * target.lanesOf(product.element) *
                             product.wordLength);
}

double directCycles(const codegen::Product &product, const Target &target) {
  ProductSchedule schedule{target.lanesOf(product.element)};
  return chooseTile(schedule, product, target) *
         static_cast<double>(
             typical(product.batches * product.depth * opweave::product(product.taps)));
}

std::optional<double> stagingRepeats(const codegen::Product &product, const Target &target) {
  ProductSchedule schedule = scheduleStaged(product, target);
  int64_t rows = schedule.tilesPerBlock * schedule.tileRows;
  int64_t bytes = stageBytes(product, Lines::of(product.op).value(), rows);
  if (bytes > kMaxStageBytes)
    return std::nullopt;
  Dim tasksPerBlock = ceilDiv(product.columns, schedule.panelsPerTask * schedule.panelWidth());
  return static_cast<double>(bytes) *
         static_cast<double>(typical(product.batches * product.rows * tasksPerBlock)) /
         static_cast<double>(rows) /
         static_cast<double>(typical(weave::typeOf(product.op->getOperand(0)).getByteCount()));
}

AttentionSchedule scheduleAttention(const weave::Attention &attention, const Target &target) {
  int64_t lanes = target.lanesOf(kFloat32), queryVectors = 2, sums = target.vectorRegisters / 2;
  int64_t valueVectors = std::min(
      divideCeilSigned(codegen::Product(attention.mixing).columns.constant(), lanes), sums / 4);
  int64_t tileKeys = sums / queryVectors;
  // A block of weights takes a third of the first-level cache.
  int64_t keyBlock = target.level1Bytes / 3 / (queryVectors * lanes * kFloat32.bytes);
  return {lanes,
          queryVectors,
          static_cast<int64_t>(llvm::bit_ceil<uint64_t>(keyBlock)),
          tileKeys,
          std::min(static_cast<int64_t>(llvm::bit_floor<uint64_t>(sums / valueVectors)), lanes),
          valueVectors};
}

} // namespace opweave::cpu
