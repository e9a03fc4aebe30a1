#pragma once

#include "opweave/Support/HostTensor.h"

#include "mlir/IR/Operation.h"

namespace opweave {

/// Whether the limits allow evaluating the static `op` at compile time, from `sourceBytes` of
/// constants.
bool isWithinFoldingLimits(mlir::Operation *op, int64_t sourceBytes);

/// As `evaluateConstant`, which gives up sooner, it follows `value` back through `maxOps` ops.
std::optional<HostTensor> evaluateConstant(mlir::Value value, int64_t maxOps);

} // namespace opweave
