// Moves constant factors for each output channel, such as a batch norm's, into the weights:
//   (conv(x, w) + b - mean) * s + t  ->  conv(x, w * s) + ((b - mean) * s + t)
// The new weights and bias are ordinary ops on constants, which fold-constants then evaluates.
#include "ChannelSteps.h"
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

std::optional<ChannelStep> nextStep(mlir::Value value, int64_t axis) {
  std::optional<ChannelStep> step = nextChannelStep(value, axis);
  return step && !llvm::is_contained({Function::Min, Function::Max}, step->op.getFunction())
             ? step
             : std::nullopt;
}

void foldInto(mlir::Operation *contraction) {
  mlir::Value result = contraction->getResult(0), last = result;
  bool isConv = llvm::isa<ConvOp>(contraction);
  int64_t rank = typeOf(result).getRank(), axis = channelAxisOf(contraction);
  if (!typeOf(result).getElement().isFloat() || contraction->hasAttr(kExactSums) ||
      !contraction->getOperand(1).getDefiningOp<ConstantOp>())
    return;
  std::vector<ChannelStep> steps;
  for (; std::optional<ChannelStep> step = nextStep(last, axis); last = steps.back().op)
    steps.push_back(*step);
  if (llvm::none_of(steps, [](ChannelStep step) { return step.scales(); }))
    return;

  mlir::OpBuilder builder(last.getDefiningOp());
  llvm::SmallVector<mlir::Location> sources;
  for (ChannelStep step : steps)
    sources.push_back(step.op.getLoc());
  ops::Graph graph(builder, builder.getFusedLoc(sources));
  Tensor weights(graph, contraction->getOperand(1));
  Tensor scale = ops::broadcastTo(weights.like(1), {shapeOf(result)[axis]}), bias = scale * 0;
  for (ChannelStep step : steps) {
    Tensor operand = ops::alongAxis({graph, step.perChannel}, 0, 1);
    bias = ops::elementwise(step.op.getFunction(), {bias, operand});
    if (step.scales())
      scale = ops::elementwise(step.op.getFunction(), {scale, operand});
  }
  if (isConv) {
    Shape channels = weights.shape();
    std::fill(channels.begin() + 2, channels.end(), 1);
    scale = ops::reshape(scale, channels);
  }
  mlir::Value scaledWeights = (weights * scale).value();
  mlir::Operation *scaled = builder.clone(*contraction);
  scaled->setOperand(1, scaledWeights);
  last.replaceAllUsesWith(
      (Tensor(graph, scaled->getResult(0)) + ops::alongAxis(bias, axis, rank)).value());
}

} // namespace

void foldScales(mlir::func::FuncOp graph) {
  for (mlir::Operation *op : snapshot(graph))
    if (op->hasTrait<Contraction>())
      foldInto(op);
  eraseUnused(graph);
}

} // namespace opweave
