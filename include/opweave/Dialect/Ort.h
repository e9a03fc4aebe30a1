#pragma once

#include "mlir/IR/DialectRegistry.h"

/// The front dialect of ONNX Runtime's own operators, in the domain `com.microsoft`.
namespace opweave::ort {
void registerDialect(mlir::DialectRegistry &registry);
} // namespace opweave::ort
