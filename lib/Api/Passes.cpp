#include "opweave/passes.h"

#include "Source.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave {
namespace {

PipelineOptions pipelineOf(const Options &options) {
  PipelineOptions pipeline = resolve(options).pipeline;
  if (!pipeline.lesserTargets.empty())
    fail("a module is compiled for one CPU, and '{}' names several", options.cpu);
  return pipeline;
}

} // namespace

Result<mlir::OwningOpRef<mlir::ModuleOp>> importGraph(mlir::MLIRContext &context,
                                                      const Graph &graph, const Options &options) {
  return attempt<mlir::OwningOpRef<mlir::ModuleOp>>([&] {
    mlir::DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    return graph.source().read(context, resolve(options));
  });
}

Result<> addStage(mlir::OpPassManager &passes, Stage stage, const Options &options) {
  return attempt([&] {
    PipelineOptions pipeline = pipelineOf(options);
    addPasses(passes.nest<mlir::func::FuncOp>(), stage, pipeline);
  });
}

Result<> writeArtifact(mlir::OwningOpRef<mlir::ModuleOp> model, const std::string &path,
                       const Options &options) {
  return attempt([&] {
    if (!model || !llvm::hasSingleElement(model->getOps<mlir::func::FuncOp>()))
      fail("a model is a module with one function");
    mlir::func::FuncOp graph = weave::graphOf(*model);
    if (!graph->hasAttr(kWorkspaceBytes))
      fail("the model's memory is not planned; run the passes of Stage::Fused first");
    cpu::writeArtifact(graph, pipelineOf(options).target, path, {});
  });
}

} // namespace opweave
