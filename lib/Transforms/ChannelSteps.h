#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave {

/// Arithmetic, a minimum or a maximum, with a constant of moderate size for each channel.
struct ChannelStep {
  weave::ElementwiseOp op;
  mlir::Value perChannel;

  bool scales() {
    return op.getFunction() == weave::Function::Mul || op.getFunction() == weave::Function::Div;
  }
};

/// The only user of `value`, if it is such a step along `axis`.
std::optional<ChannelStep> nextChannelStep(mlir::Value value, int64_t axis);

} // namespace opweave
