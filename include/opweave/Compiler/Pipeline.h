#pragma once

#include "opweave/Codegen/CPU.h"

#include "mlir/Pass/PassManager.h"

namespace opweave {

/// How far a model has come.
enum class Stage : uint8_t {
  /// As it was read.
  Front,
  /// In `weave`, with nothing optimized.
  Lowered,
  /// Simplified, with its constants folded.
  Weave,
  /// In kernels, with layouts, packed weights and a memory plan.
  Fused
};

struct PipelineOptions {
  cpu::Target target;
  /// The inputs and weights whose gradients are added as the model is lowered.
  std::vector<std::string> gradients;
  /// The formats of inputs and outputs, as `--layout` takes them.
  std::vector<std::string> layouts;
  /// The tag of the layout between convolutions. If empty, each is chosen by its cost.
  std::string forcedLayout;
  /// Some of `rewriteNames`.
  std::vector<std::string> disabled;
  /// An artifact also gets code for each of these, for CPUs that lack what `target` needs.
  std::vector<cpu::Target> lesserTargets;
};

/// The rewrites that can be turned off.
std::vector<std::string> rewriteNames();

/// Adds the passes that lead to `stage` from the one before it. `passes` runs on a function.
void addPasses(mlir::OpPassManager &passes, Stage stage, const PipelineOptions &options);

void registerDialects(mlir::DialectRegistry &registry);
/// Makes each pass and pipeline known by name, for `opweave-opt`.
void registerPasses();

} // namespace opweave
