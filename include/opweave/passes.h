// The API at the level of MLIR: Opweave's stages in a pass manager of your own. Pipeline.h adds
// `Stage`, `registerDialects`, and `registerPasses` for pipelines that are given as text.
#pragma once

#include "opweave/Compiler/Pipeline.h"
#include "opweave/compiler.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweave {

/// Reads `graph` into front ops, and loads the dialects and definitions that it needs.
Result<mlir::OwningOpRef<mlir::ModuleOp>>
importGraph(mlir::MLIRContext &context, const Graph &graph, const Options &options = {});

/// Adds the passes that lead to `stage` from the one before it. `passes` runs on a module. They
/// report faults in the model as diagnostics.
Result<> addStage(mlir::OpPassManager &passes, Stage stage, const Options &options = {});

/// `model` has reached `Stage::Fused` under the same `options`. Its weights are used up.
Result<> writeArtifact(mlir::OwningOpRef<mlir::ModuleOp> model, const std::string &path,
                       const Options &options = {});

} // namespace opweave
