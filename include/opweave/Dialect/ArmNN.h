#pragma once

#include "mlir/IR/DialectRegistry.h"

/// The front dialect of Arm NN's layers and Compute Library's kernels.
namespace opweave::armnn {
void registerDialect(mlir::DialectRegistry &registry);
} // namespace opweave::armnn
