// Picks a convolution's tile, or direct arithmetic, and lays out its weights.
#include "Schedule.h"
#include "opweave/Codegen/CpuChoices.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {
namespace winograd {
namespace {

using namespace weave;

/// With a stride, only the few channels of a picture are worth staging.
constexpr int64_t kMaxStridedChannels = 8;
/// With more, a transformed weight might not fit an int16.
constexpr int64_t kMaxExactTaps = 3;
/// The share of the direct kernel's time that must be saved, to be worth the larger weights.
constexpr double kMinSaving = 0.15;

/// The taps of a phase, down and across. Empty unless each window reaches into the input.
std::optional<std::array<int64_t, 2>> tapsOf(ConvOp conv) {
  const Shape &weights = shapeOf(conv.getWeights());
  std::span<const Dim> window = std::span(weights).subspan(3);
  if (window.empty() || window.size() > 2 || product(window) == 1 || conv.isDepthwise() ||
      (conv.getWidens() &&
       (isStrided(conv) ||
        llvm::any_of(window, [](const Dim &size) { return size.constant() > kMaxExactTaps; }))) ||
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
    taps[2 - window.size() + i] = ceilDiv(size, stride).constant();
  }
  return taps;
}

/// By band, block of depth and panel, with the taps of each input channel together.
Layout weightsLayout(ConvOp conv, const Schedule &schedule) {
  const Shape &shape = shapeOf(conv.getWeights());
  std::vector<Layout::Block> blocks{{1, schedule.panels()}, {2, schedule.depthBlock}};
  for (int64_t axis = 3; axis < std::ssize(shape); ++axis)
    blocks.push_back({axis, shape[axis].constant()});
  blocks.push_back({1, schedule.panelWidth()});
  if (conv.getWidens())
    blocks.push_back({2, 2});
  return Layout(identityOrder(std::ssize(shape)), blocks);
}

} // namespace

Tiling tilingOf(ConvOp conv) {
  auto outputs = conv->getAttrOfType<mlir::DenseI64ArrayAttr>(kWinogradTile);
  std::array<int64_t, 2> taps = tapsOf(conv).value();
  return {conv,
          {{{outputs[0], taps[0], conv.getWidens()}, {outputs[1], taps[1], conv.getWidens()}}}};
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
  for (const MinimalFilter &down :
       MinimalFilter::choicesFor((*taps)[0], maxPoints, conv.getWidens()))
    for (const MinimalFilter &across :
         MinimalFilter::choicesFor((*taps)[1], maxPoints, conv.getWidens())) {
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
  WinogradPlan plan{filters,
                    weightsLayout(conv, *best),
                    {},
                    best->cycles / cyclesWithout(Tiling(conv, filters), target)};
  if (best->transformsWeights)
    return plan;
  // In the order of use: by band, block of depth, slice, point and panel.
  std::vector<Layout::Block> blocks{{3, best->slices},
                                    {1, filters[0].points() * filters[1].points()},
                                    {3, best->panelsPerSlice()},
                                    {2, best->depthBlock},
                                    {3, best->panelWidth()}};
  if (conv.getWidens())
    blocks.push_back({2, 2});
  plan.transformedLayout = Layout({0, 3, 2, 1}, blocks);
  return plan;
}

} // namespace opweave::cpu
