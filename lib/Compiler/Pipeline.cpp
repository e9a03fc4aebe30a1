// The order of the passes, with its reasons.
#include "opweave/Compiler/Pipeline.h"

#include "Passes.h"

#include "mlir/Transforms/Passes.h"

namespace opweave {

void addPasses(mlir::OpPassManager &passes, Stage stage, const PipelineOptions &options) {
  auto add = [&](const char *name) { addPass(passes, name, options); };
  if (stage == Stage::Lowered)
    add("lower-front");
  if (stage == Stage::Lowered && !options.gradients.empty())
    add("add-gradients");
  if (stage == Stage::Lowered && !options.layouts.empty())
    add("fix-ports");
  if (stage == Stage::Weave) {
    add("split-segments");
    // Broadcasts move outward and twins merge first, so that folding makes no large or double copy.
    add("simplify");
    passes.addPass(mlir::createCSEPass());
    // Folding would dequantize the weights.
    add("integer-products");
    add("pack-codes");
    add("simplify");
    passes.addPass(mlir::createCSEPass());
    add("fold-constants");
    add("hoist-slices");
    // Each of these looks for plain constants, and leaves new ops on them.
    for (const char *name : {"sink-views", "fold-scales", "merge-siblings"}) {
      add(name);
      add("simplify");
      add("fold-constants");
      passes.addPass(mlir::createCSEPass());
    }
  }
  if (stage == Stage::Fused) {
    add("place-padding");
    add("fuse-attention");
    add("half-products");
    add("split-reductions");
    add("split-concats");
    add("fuse");
    // A map is cheapest in an epilogue, and a convolution with a prologue feeds no other.
    for (const char *name :
         {"fuse-outputs", "fuse-shuffles", "fuse-decoders", "fuse-depthwise", "fuse-prologues"})
      add(name);
    add("fuse-pooling");
    // A table starts at bytes, which a round trip that is skipped no longer has.
    add("tabulate");
    add("skip-round-trips");
    add("winograd");
    add("trade-multiplies");
    // Only what crosses a kernel's boundary has a layout.
    add("assign-layouts");
    // Folding the reorders of constants packs the weights.
    add("fold-constants");
    add("plan-memory");
  }
}

} // namespace opweave
