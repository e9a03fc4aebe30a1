// Moves constant factors for each output channel, such as a batch norm's, into the weights:
//   (conv(x, w) + b - mean) * s + t  ->  conv(x, w * s) + ((b - mean) * s + t)
// The new weights and bias are ordinary ops on constants, which fold-constants then evaluates.
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"

#include <cmath>

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

/// Beyond this, scaled weights might overflow or vanish where the scaled result would not.
constexpr double kMaxScale = 1e12;

struct Step {
  ElementwiseOp op;
  mlir::Value perChannel;

  bool scales() { return op.getFunction() == Function::Mul || op.getFunction() == Function::Div; }
};

/// The only user of `value`, if that is arithmetic with a constant that varies along `axis` alone.
std::optional<Step> nextStep(mlir::Value value, int64_t axis) {
  auto op = value.hasOneUse() ? llvm::dyn_cast<ElementwiseOp>(*value.user_begin()) : nullptr;
  if (!op)
    return std::nullopt;
  bool isFirst = op.getInputs()[0] == value;
  Function function = op.getFunction();
  if (function != Function::Add && function != Function::Mul &&
      !(isFirst && (function == Function::Sub || function == Function::Div)))
    return std::nullopt;
  Step step{op, beforeBroadcast(op.getInputs()[isFirst ? 1 : 0])};
  const Shape &shape = shapeOf(step.perChannel);
  if (product(shape) != shape[axis])
    return std::nullopt;
  std::optional<HostTensor> constant = evaluateConstant(step.perChannel);
  auto isModerate = [&](double x) {
    return std::abs(x) < kMaxScale && (!step.scales() || std::abs(x) > 1 / kMaxScale);
  };
  if (!constant || !llvm::all_of(constant->values<double>(), isModerate))
    return std::nullopt;
  return step;
}

void foldInto(mlir::Operation *contraction) {
  mlir::Value result = contraction->getResult(0), last = result;
  bool isConv = llvm::isa<ConvOp>(contraction);
  int64_t rank = typeOf(result).getRank(), axis = channelAxisOf(contraction);
  if (!typeOf(result).getElement().isFloat() ||
      !contraction->getOperand(1).getDefiningOp<ConstantOp>())
    return;
  std::vector<Step> steps;
  for (; std::optional<Step> step = nextStep(last, axis); last = steps.back().op)
    steps.push_back(*step);
  if (llvm::none_of(steps, [](Step step) { return step.scales(); }))
    return;

  mlir::OpBuilder builder(last.getDefiningOp());
  llvm::SmallVector<mlir::Location> sources;
  for (Step step : steps)
    sources.push_back(step.op.getLoc());
  ops::Graph graph(builder, builder.getFusedLoc(sources));
  Tensor weights(graph, contraction->getOperand(1));
  Tensor scale = ops::broadcastTo(weights.like(1), {shapeOf(result)[axis]}), bias = scale * 0;
  for (Step step : steps) {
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
