// Makes the dialects, passes and pipelines known to MLIR.
#include "Passes.h"
#include "opweave/Codegen/GPU.h"
#include "opweave/Dialect/ArmNN.h"
#include "opweave/Dialect/Front.h"
#include "opweave/Dialect/Ort.h"
#include "opweave/Dialect/Preview.h"
#include "opweave/Dialect/TFLite.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/Passes.h"

namespace opweave {
namespace {

using mlir::func::FuncOp;

struct PipelineFlags : mlir::PassPipelineOptions<PipelineFlags> {
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("The target CPU"), llvm::cl::init("native")};
};

void registerPipeline(const char *name, const char *description, std::vector<Stage> stages) {
  auto build = [=](mlir::OpPassManager &passes, llvm::StringRef text,
                   llvm::function_ref<mlir::LogicalResult(const llvm::Twine &)> onError) {
    PipelineFlags options;
    if (failed(options.parseFromString(text)))
      return mlir::failure();
    try {
      for (Stage stage : stages)
        addPasses(passes.nest<FuncOp>(), stage, {cpu::Target::named(options.cpu)});
      return mlir::success();
    } catch (const std::exception &error) {
      return onError(error.what());
    }
  };
  mlir::registerPassPipeline(name, description, build,
                             [](auto describe) { describe(PipelineFlags()); });
}

} // namespace

void registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<mlir::func::FuncDialect, weave::WeaveDialect>();
  onnx::registerDialect(registry);
  ort::registerDialect(registry);
  preview::registerDialect(registry);
  dml::registerDialect(registry);
  armnn::registerDialect(registry);
  tflite::registerDialect(registry);
  cpu::registerDialects(registry);
  gpu::registerDialects(registry);
}

void registerPasses() {
  mlir::registerCSEPass();
  registerSinglePasses();
  registerPipeline("front-to-weave", "Lower, simplify and fold", {Stage::Lowered, Stage::Weave});
  registerPipeline("weave-to-fused", "Fuse, choose layouts, pack and plan memory", {Stage::Fused});
}

} // namespace opweave
