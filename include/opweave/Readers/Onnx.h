#pragma once

#include "opweave/Readers/InputShapes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweave {

/// Reads an ONNX file into the `onnx` dialect. A node that cannot be read becomes
/// `weave.unsupported`; a fault in the file as a whole throws.
mlir::OwningOpRef<mlir::ModuleOp> readOnnx(mlir::MLIRContext &context, const std::string &path,
                                           const FixedSizes &fixed);

} // namespace opweave
