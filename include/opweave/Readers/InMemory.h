#pragma once

#include "opweave/Readers/Readers.h"
#include "opweave/Support/Json.h"

namespace opweave {

/// As `readModel`, if the file at `path` held `bytes`.
mlir::OwningOpRef<mlir::ModuleOp> readModelBytes(mlir::MLIRContext &context,
                                                 const std::string &path, llvm::StringRef bytes,
                                                 const ReadOptions &options, Script &script);

/// Reads a JSON graph that has `weights` beside its own constants.
mlir::OwningOpRef<mlir::ModuleOp> readGraph(mlir::MLIRContext &context, const Json &root,
                                            std::span<const NamedTensor> weights,
                                            const ReadOptions &options);

} // namespace opweave
