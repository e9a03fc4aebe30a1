// The passes, their names and their order.
#include "opweave/Compiler/Pipeline.h"

#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/Front.h"
#include "opweave/Transforms/Transforms.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/Passes.h"

namespace opweave {
namespace {

using mlir::func::FuncOp;

struct PassInfo {
  const char *name;
  const char *description;
  mlir::LogicalResult (*run)(FuncOp, const PipelineOptions &);
};

template <auto Transform>
mlir::LogicalResult runTransform(FuncOp graph, const PipelineOptions &options) {
  if constexpr (std::is_invocable_v<decltype(Transform), FuncOp>)
    Transform(graph);
  else
    Transform(graph, options.target);
  return mlir::success();
}

constexpr PassInfo kLowerFront{
    "lower-front", "Lower front ops to weave",
    [](FuncOp graph, const PipelineOptions &) { return lowerFront(graph); }};
constexpr PassInfo kAddGradients{"add-gradients", "Add the backward graph",
                                 [](FuncOp graph, const PipelineOptions &options) {
                                   addGradients(graph, options.gradients);
                                   return mlir::success();
                                 }};
constexpr PassInfo kFixPorts{"fix-ports", "Store inputs and outputs in given formats",
                             [](FuncOp graph, const PipelineOptions &options) {
                               fixPorts(graph, options.layouts);
                               return mlir::success();
                             }};
constexpr PassInfo kSimplify{"simplify", "Apply exact local rewrites", runTransform<simplify>};
constexpr PassInfo kFoldConstants{"fold-constants", "Evaluate what depends on no input",
                                  runTransform<foldConstants>};
constexpr PassInfo kFoldScales{"fold-scales", "Move per-channel factors into weights",
                               runTransform<foldScales>};
constexpr PassInfo kPlacePadding{"place-padding", "Move zero padding into or out of convolutions",
                                 runTransform<placePadding>};
constexpr PassInfo kFuse{"fuse", "Group ops into kernels", runTransform<fuse>};
constexpr PassInfo kAssignLayouts{"assign-layouts", "Choose the layouts between kernels",
                                  runTransform<assignLayouts>};
constexpr PassInfo kPlanMemory{"plan-memory", "Place intermediate results in one workspace",
                               runTransform<planMemory>};

class GraphPass : public mlir::PassWrapper<GraphPass, mlir::OperationPass<FuncOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GraphPass)

  GraphPass(const PassInfo &info, std::optional<PipelineOptions> options)
      : info(info), options(std::move(options)) {}
  GraphPass(const GraphPass &other)
      : PassWrapper(other), info(other.info), options(other.options) {}

  llvm::StringRef getName() const override { return info.name; }
  llvm::StringRef getArgument() const override { return info.name; }
  llvm::StringRef getDescription() const override { return info.description; }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    registry.insert<weave::WeaveDialect>();
  }

protected:
  void runOnOperation() override {
    bool succeeded = false;
    std::ignore = diagnose(getOperation().getLoc(), [&] {
      succeeded = info.run(getOperation(),
                           options ? *options
                                   : PipelineOptions{cpu::Target::named(cpu), *variables, *layouts})
                      .succeeded();
    });
    if (!succeeded)
      signalPassFailure();
  }

private:
  const PassInfo &info;
  std::optional<PipelineOptions> options;
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("The target CPU"), llvm::cl::init("native")};
  ListOption<std::string> variables{*this, "of", llvm::cl::desc("What to add gradients of")};
  ListOption<std::string> layouts{*this, "layouts", llvm::cl::desc("The ports' NAME=TAG")};
};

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

void addPasses(mlir::OpPassManager &passes, Stage stage, const PipelineOptions &options) {
  auto add = [&](const PassInfo &info) {
    passes.addPass(std::make_unique<GraphPass>(info, options));
  };
  if (stage == Stage::Lowered)
    add(kLowerFront);
  if (stage == Stage::Lowered && !options.gradients.empty())
    add(kAddGradients);
  if (stage == Stage::Lowered && !options.layouts.empty())
    add(kFixPorts);
  if (stage == Stage::Weave) {
    // Broadcasts move outward and twins merge first, so that folding makes no large or double copy.
    add(kSimplify);
    passes.addPass(mlir::createCSEPass());
    add(kFoldConstants);
    // This looks for plain constants, and leaves new arithmetic on them.
    add(kFoldScales);
    add(kSimplify);
    add(kFoldConstants);
    passes.addPass(mlir::createCSEPass());
  }
  if (stage == Stage::Fused) {
    add(kPlacePadding);
    add(kFuse);
    // Only what crosses a kernel's boundary has a layout.
    add(kAssignLayouts);
    // Folding the reorders of constants packs the weights.
    add(kFoldConstants);
    add(kPlanMemory);
  }
}

void registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<mlir::func::FuncDialect, weave::WeaveDialect>();
  onnx::registerDialect(registry);
  dml::registerDialect(registry);
  cpu::registerDialects(registry);
}

void registerPasses() {
  mlir::registerCSEPass();
  for (const PassInfo *info :
       {&kLowerFront, &kAddGradients, &kFixPorts, &kSimplify, &kFoldConstants, &kFoldScales,
        &kPlacePadding, &kFuse, &kAssignLayouts, &kPlanMemory})
    mlir::registerPass([info] { return std::make_unique<GraphPass>(*info, std::nullopt); });
  registerPipeline("front-to-weave", "Lower, simplify and fold", {Stage::Lowered, Stage::Weave});
  registerPipeline("weave-to-fused", "Fuse, choose layouts, pack and plan memory", {Stage::Fused});
}

} // namespace opweave
