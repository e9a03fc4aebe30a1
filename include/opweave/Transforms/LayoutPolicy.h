#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave {

/// What a target's contraction kernels need of their operands.
class LayoutPolicy {
public:
  virtual ~LayoutPolicy() = default;

  virtual Layout weightsLayout(mlir::Operation *contraction) const = 0;
  /// If so, the kernel also handles padding. If not, it reads any layout, and no padding.
  virtual bool needsChannelsLast(weave::ConvOp conv) const = 0;
};

} // namespace opweave
