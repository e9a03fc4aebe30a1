// What the graph passes ask of a GPU: the layouts of weights, and the prices of their choices.
#include "GpuBuilder.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::gpu {
namespace {

using namespace weave;

/// A cycle is taken as a nanosecond.
constexpr double kLaunchCycles = 2000;
/// How much more memory a subgroup touches than it uses: if only each quad is contiguous, if a
/// square is turned in shared memory, and if each element is in a sector of its own.
constexpr double kQuadsApart = 2, kTransposed = 1.5, kScattered = 8;
/// A prologue is computed again for each tile of columns, between loads that it must not delay.
constexpr int64_t kMaxPrologueOps = 6, kFewChannels = 8;
/// The tiles of larger heads would not fit into shared memory.
constexpr int64_t kMaxHeadSize = 128;

double cyclesToMove(TensorType type, const Target &target) {
  return static_cast<double>(estimate(type.withLayout({}).getByteCount())) / target.gbytesPerSecond;
}

} // namespace

int64_t Target::lanesOf(ElementType) const { return kQuad; }

// A tile of weights is depth by columns, as a matmul's already are.
Layout Target::weightsLayout(mlir::Operation *contraction) const {
  if (!llvm::isa<ConvOp>(contraction))
    return {};
  std::vector<int64_t> order = identityOrder(typeOf(contraction->getOperand(1)).getRank());
  if (isDepthwise(contraction)) {
    std::rotate(order.begin(), order.begin() + 1, order.end());
  } else {
    order.erase(order.begin() + 1, order.begin() + 3);
    order.insert(order.end(), {2, 1});
  }
  return Layout(order);
}

double Target::costOf(const Walk &walk) const {
  double cycles = cyclesToMove(walk.type, *this);
  if (walk.contraction && !isDepthwise(walk.contraction)) {
    codegen::Product problem(walk.contraction);
    if (estimate(problem.depth) < kFewChannels)
      return 0;
    cycles *= static_cast<double>(estimate(product(problem.taps) * ceilDiv(problem.columns, 64)));
  }
  std::optional<Dim> stride = walk.offset.strideAlong(walk.lane);
  if (stride == Dim(0))
    return 0;
  if (stride == Dim(1))
    return cycles * (walk.offset.strideAlong(walk.vector) == Dim(kQuad) ? 1 : kQuadsApart);
  return cycles * (stride && walk.kind == Walk::Kind::Map ? kTransposed : kScattered);
}

double Target::costOfReorder(TensorType type) const {
  return kLaunchCycles + (1 + kTransposed) * cyclesToMove(type, *this);
}

bool Target::paysToStage(FusionOp producer, FusionOp reader) const {
  codegen::Product problem(reader.getContraction());
  return !producer.getContraction() && !isDepthwise(problem.op) &&
         (product(problem.taps) == 1 || estimate(problem.depth) < kFewChannels) &&
         llvm::count_if(*producer.getBody(), [](mlir::Operation &op) {
           return !isView(&op) && op.getNumOperands() > 0;
         }) <= kMaxPrologueOps;
}

bool Target::paysToTile(const Attention &attention) const {
  return attention.hasHeadsUpTo(kMaxHeadSize);
}

} // namespace opweave::gpu
