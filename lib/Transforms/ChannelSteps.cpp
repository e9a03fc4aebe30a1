#include "ChannelSteps.h"

#include "Utilities.h"
#include "opweave/Interpreter/Interpreter.h"

#include <cmath>

namespace opweave {

using namespace weave;

/// Beyond this, scaled weights might overflow or vanish where the scaled result would not.
constexpr double kMaxScale = 1e12;

std::optional<ChannelStep> nextChannelStep(mlir::Value value, int64_t axis) {
  using enum Function;
  auto op = value.hasOneUse() ? llvm::dyn_cast<ElementwiseOp>(*value.user_begin()) : nullptr;
  if (!op)
    return std::nullopt;
  bool isFirst = op.getInputs()[0] == value;
  Function function = op.getFunction();
  if (!llvm::is_contained({Add, Mul, Min, Max}, function) &&
      !(isFirst && (function == Sub || function == Div)))
    return std::nullopt;
  ChannelStep step{op, beforeBroadcast(op.getInputs()[isFirst ? 1 : 0])};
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

} // namespace opweave
