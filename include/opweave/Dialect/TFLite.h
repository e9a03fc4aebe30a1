#pragma once

#include "mlir/IR/DialectRegistry.h"

/// The front dialect of the TFLite operators that Arm NN has no layer for.
namespace opweave::tflite {
void registerDialect(mlir::DialectRegistry &registry);
} // namespace opweave::tflite
