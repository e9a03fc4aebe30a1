#pragma once

#include "mlir/IR/DialectRegistry.h"

/// The front dialect of ONNX's domains `ai.onnx.preview` and `ai.onnx.preview.training`.
namespace opweave::preview {
void registerDialect(mlir::DialectRegistry &registry);
} // namespace opweave::preview
