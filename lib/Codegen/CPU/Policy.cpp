// What the graph passes ask of a CPU: the layouts of weights, and the prices of their choices.
#include "Lines.h"
#include "Schedule.h"
#include "Traded.h"
#include "opweave/Codegen/Device.h"
#include "opweave/Codegen/KernelBuilder.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {
namespace {

using namespace weave;

// Cycles for each vector of a tensor that is in the second-level cache or beyond.
constexpr double kContiguous = 2, kShuffled = 4, kTransposed = 6;
/// For each element that is loaded or stored on its own.
constexpr double kScattered = 1.2;
/// A vector that straddles two cache lines.
constexpr double kUnalignedShare = 0.1;
/// What a product loses to blocks along its depth, and to a new cache line at each step.
constexpr double kBlockedDepthShare = 0.02, kStridedDepthShare = 0.25;
/// With fewer channels, testing each tap for padding costs more than multiplying it.
constexpr int64_t kFewChannels = 8;
constexpr int64_t kMaxHeadSize = 256;

double sizeOf(const Dim &dim) { return static_cast<double>(estimate(dim)); }

double costAlongDepth(const Walk &walk, const Target &target) {
  codegen::Product product(walk.contraction);
  auto conv = llvm::dyn_cast<ConvOp>(walk.contraction);
  Dim moving = walk.offset.partUsing(std::array{walk.vector, walk.lane});
  // A tap in the padding reads static zeros, which must span the whole depth.
  if (conv && conv.isPadded() && boundsOf(moving).high > kMaxZeros)
    return std::numeric_limits<double>::infinity();
  double cycles = productCycles(product, target);
  // A word that does not lie in one piece is put together at each step.
  if (product.wordLength > 1 && walk.offset.strideAlong(walk.lane) != Dim(1))
    return cycles * static_cast<double>(2 * product.wordLength);
  if (!walk.offset.strideAlong(walk.lane))
    return cycles;
  if (walk.offset.strideAlong(walk.lane) != Dim(1))
    return estimate(product.depth) < kFewChannels ? 0 : cycles * kStridedDepthShare;
  return walk.offset.strideAlong(walk.vector) == Dim(target.lanesOf(product.element)) ||
                 !walk.offset.uses(walk.vector) ||
                 estimate(walk.extent) < 2 * target.lanesOf(product.element)
             ? 0
             : cycles * kBlockedDepthShare;
}

} // namespace

const TargetPolicy &Target::policy() const {
  return device ? *device : static_cast<const TargetPolicy &>(*this);
}

Layout Target::weightsLayout(mlir::Operation *contraction) const {
  codegen::Product product(contraction);
  std::vector<int64_t> order = identityOrder(typeOf(contraction->getOperand(1)).getRank());
  auto conv = llvm::dyn_cast<ConvOp>(contraction);
  if (conv && conv.isDepthwise())
    return Layout(order, {{0, lanesOf(product.element)}});
  auto inPanels = [&](const auto &schedule) {
    std::vector<Layout::Block> blocks{{conv ? 1 : std::ssize(order) - 1, schedule.panelWidth()}};
    if (conv)
      blocks.insert(blocks.begin(), {2, Dim(schedule.depthBlock).constant()});
    else
      std::swap(order.back(), order.end()[-2]);
    if (product.wordLength > 1)
      blocks.push_back({conv ? 2 : std::ssize(order) - 2, product.wordLength});
    return Layout(order, blocks);
  };
  return isTraded(contraction) ? inPanels(scheduleTraded(product, *this).value())
                               : inPanels(scheduleProduct(product, *this));
}

double Target::costOf(const Walk &walk) const {
  if (walk.kind == Walk::Kind::Depth)
    return costAlongDepth(walk, *this);
  int64_t lanes = lanesOf(walk.type.getElement());
  double elements = sizeOf(product(walk.type.getShape()));
  double vectors = elements / static_cast<double>(lanes);
  // A map joins short axes into one long one.
  if (int64_t extent = estimate(walk.extent); walk.kind != Walk::Kind::Map && extent > 0)
    vectors = elements / sizeOf(extent) * sizeOf(ceilDiv(extent, lanes));
  std::optional<Dim> stride = walk.offset.strideAlong(walk.lane);
  if (stride == Dim(0))
    return 0;
  if (stride == Dim(1)) {
    bool isAligned = mod(walk.offset - walk.lane, lanes) == 0 || walk.kind == Walk::Kind::Map;
    bool isOneRun = walk.offset.strideAlong(walk.vector) == Dim(lanes);
    return vectors * kContiguous * (isAligned && isOneRun ? 1 : 1 + kUnalignedShare);
  }
  if (stride && stride->isConstant() && stride->constant() >= -1 &&
      stride->constant() <= codegen::kMaxShuffledStride)
    return vectors * kShuffled;
  return stride && walk.kind == Walk::Kind::Map ? vectors * kTransposed : elements * kScattered;
}

double Target::costOfReorder(TensorType type) const {
  return kLaunchCycles + sizeOf(product(type.getShape())) /
                             static_cast<double>(lanesOf(type.getElement())) *
                             (kContiguous + kTransposed);
}

bool Target::padsInKernel(ConvOp conv) const {
  return conv.isDepthwise() || codegen::Product(conv).channels().constant() >= kFewChannels;
}

bool Target::paysToStage(FusionOp producer, FusionOp reader) const {
  mlir::Operation *contraction = reader.getContraction();
  auto conv = llvm::dyn_cast<ConvOp>(contraction);
  if (!Lines::of(contraction))
    return false;
  TensorType staged = typeOf(contraction->getOperand(0));
  double vectors =
      sizeOf(product(staged.getShape())) / static_cast<double>(lanesOf(staged.getElement()));
  double saved = kLaunchCycles + vectors * 2 * kContiguous;
  if (auto feeder = llvm::dyn_cast_if_present<ConvOp>(producer.getContraction())) {
    std::optional<BandSchedule> bands = isPointwise(feeder) && staged.getRank() > 3
                                            ? scheduleBands(feeder, conv, *this)
                                            : std::nullopt;
    return bands && bands->addedCycles < 2 * saved;
  }
  std::optional<double> repeats = conv && shapeOf(conv.getWeights())[0] != 1
                                      ? std::nullopt
                                      : stagingRepeats(codegen::Product(contraction), *this);
  auto arithmetic = static_cast<double>(llvm::range_size(producer.getOps<ElementwiseOp>()));
  return repeats && (*repeats - 1) * vectors * (kContiguous + arithmetic / 3) < saved;
}

bool Target::paysToTile(const Attention &attention) const {
  return attention.hasHeadsUpTo(kMaxHeadSize);
}

} // namespace opweave::cpu
