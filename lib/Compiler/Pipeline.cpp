// The passes, their names and their order.
#include "opweave/Compiler/Pipeline.h"

#include "opweave/Codegen/GPU.h"
#include "opweave/Codegen/TradeMultiplies.h"
#include "opweave/Dialect/ArmNN.h"
#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/Front.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Dialect/Ort.h"
#include "opweave/Dialect/Preview.h"
#include "opweave/Dialect/TFLite.h"
#include "opweave/Support/LayoutTags.h"
#include "opweave/Transforms/HoistSlices.h"
#include "opweave/Transforms/NarrowProducts.h"
#include "opweave/Transforms/PackCodes.h"
#include "opweave/Transforms/Transforms.h"
#include "opweave/Transforms/Winograd.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/Passes.h"

namespace opweave {
namespace {

using mlir::func::FuncOp;

struct PassInfo {
  const char *name;
  const char *description;
  mlir::LogicalResult (*run)(FuncOp, const PipelineOptions &);
  /// The name that turns it off, or the part of it that is optional. Null if nothing does.
  const char *rewrite = name;
  /// If not, it runs on each segment in turn.
  bool takesWholeGraph = false;
};

bool isEnabled(const char *rewrite, const PipelineOptions &options) {
  return !llvm::is_contained(options.disabled, rewrite);
}

template <auto Transform>
mlir::LogicalResult runTransform(FuncOp graph, const PipelineOptions &options) {
  if constexpr (std::is_invocable_v<decltype(Transform), FuncOp>)
    Transform(graph);
  else if constexpr (std::is_invocable_v<decltype(Transform), FuncOp, PipelineOptions>)
    Transform(graph, options);
  else
    Transform(graph, options.target.policy());
  return mlir::success();
}

constexpr const char *kFuseOps = "fuse-ops", *kShareBuffers = "share-buffers";

constexpr PassInfo kLowerFront{
    "lower-front", "Lower front ops to weave",
    [](FuncOp graph, const PipelineOptions &) { return lowerFront(graph); }, nullptr};
constexpr PassInfo kAddGradients{"add-gradients", "Add the backward graph",
                                 runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                   addGradients(graph, options.gradients);
                                 }>,
                                 nullptr};
constexpr PassInfo kFixPorts{"fix-ports", "Store inputs and outputs in given formats",
                             runTransform<[](FuncOp graph, const PipelineOptions &options) {
                               fixPorts(graph, options.layouts);
                             }>,
                             nullptr};
constexpr PassInfo kSplitSegments{"split-segments", "Cut the graph at its control flow",
                                  runTransform<splitSegments>, nullptr};
constexpr PassInfo kSimplify{"simplify", "Apply exact local rewrites", runTransform<simplify>,
                             nullptr};
constexpr PassInfo kFoldConstants{"fold-constants", "Evaluate what depends on no input",
                                  runTransform<foldConstants>, nullptr, /*takesWholeGraph=*/true};
constexpr PassInfo kIntegerProducts{"integer-products", "Multiply quantized tensors as integers",
                                    runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                      if (!options.target.device)
                                        makeIntegerProducts(graph,
                                                            cpu::integerInputOf(options.target));
                                    }>};
constexpr PassInfo kPackCodes{"pack-codes", "Keep dequantized weights narrow",
                              runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                packCodes(graph, cpu::decodingOf(options.target));
                              }>};
constexpr PassInfo kFuseDecoders{"fuse-decoders", "Decode a matmul's operands in its kernel",
                                 runTransform<fuseDecoders>, nullptr};
constexpr PassInfo kTabulate{"tabulate", "Look up long functions of one byte",
                             runTransform<[](FuncOp graph, const PipelineOptions &options) {
                               if (cpu::hasLookUps(options.target))
                                 tabulate(graph);
                             }>};
constexpr PassInfo kSkipRoundTrips{"skip-round-trips",
                                   "Only round what is quantized and turned back",
                                   runTransform<skipRoundTrips>};
constexpr PassInfo kHalfProducts{"half-products", "Round the factors of products to 16 bits",
                                 runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                   makeHalfProducts(graph, [&](mlir::Operation *contraction) {
                                     return cpu::halfTypesOf(contraction, options.target);
                                   });
                                 }>,
                                 nullptr};
constexpr PassInfo kHoistSlices{"hoist-slices", "Spare matmuls the rows that no output needs",
                                runTransform<hoistSlices>};
constexpr PassInfo kSinkViews{"sink-views", "Move transposes and reshapes until they cancel",
                              runTransform<sinkViews>};
constexpr PassInfo kFoldScales{"fold-scales", "Move per-channel factors into weights",
                               runTransform<foldScales>};
constexpr PassInfo kMergeSiblings{"merge-siblings", "Join the contractions of one input",
                                  runTransform<mergeSiblings>};
constexpr PassInfo kPlacePadding{"place-padding", "Move zero padding into or out of convolutions",
                                 runTransform<placePadding>};
constexpr PassInfo kFuseAttention{"fuse-attention", "Make one kernel of each attention",
                                  runTransform<fuseAttention>};
constexpr PassInfo kSplitReductions{"split-reductions", "Reduce very long rows in parts",
                                    runTransform<splitReductions>};
constexpr PassInfo kSplitConcats{"split-concats", "Give each piece of a concat its own kernel",
                                 runTransform<splitConcats>};
constexpr PassInfo kFuse{"fuse", "Group ops into kernels",
                         runTransform<[](FuncOp graph, const PipelineOptions &options) {
                           fuse(graph, isEnabled(kFuseOps, options));
                         }>,
                         kFuseOps};
constexpr PassInfo kFuseOutputs{"fuse-outputs", "Let an epilogue store several results",
                                runTransform<fuseOutputs>};
constexpr PassInfo kFuseShuffles{"fuse-shuffles", "Shuffle channels as a convolution stores them",
                                 runTransform<fuseShuffles>};
constexpr PassInfo kFuseDepthwise{"fuse-depthwise", "Feed depthwise convolutions through the cache",
                                  runTransform<fuseDepthwise>};
constexpr PassInfo kFusePrologues{"fuse-prologues", "Compute a contraction's input in its kernel",
                                  runTransform<fusePrologues>};
constexpr PassInfo kFusePooling{"fuse-pooling", "Sum a depthwise convolution's lines in its kernel",
                                runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                  // On a GPU, many threads share a line.
                                  if (!options.target.device)
                                    fusePooling(graph);
                                }>};
constexpr PassInfo kWinograd{"winograd", "Prepare convolutions for Winograd's method",
                             runTransform<[](FuncOp graph, const PipelineOptions &options) {
                               applyWinograd(graph, [&](weave::ConvOp conv) {
                                 return cpu::planWinograd(conv, options.target);
                               });
                             }>};
constexpr PassInfo kTradeMultiplies{"trade-multiplies", "Prepare products to use idle add pipes",
                                    runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                      cpu::tradeMultiplies(graph, options.target);
                                    }>,
                                    "trade-multiplies", /*takesWholeGraph=*/true};
constexpr PassInfo kAssignLayouts{"assign-layouts", "Choose the layouts between kernels",
                                  runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                    std::optional<Layout> forced;
                                    if (!options.forcedLayout.empty())
                                      forced = parseLayoutTag(options.forcedLayout);
                                    assignLayouts(graph, options.target.policy(), forced);
                                  }>,
                                  nullptr};
constexpr PassInfo kPlanMemory{"plan-memory", "Place intermediate results in one workspace",
                               runTransform<[](FuncOp graph, const PipelineOptions &options) {
                                 planMemory(graph, isEnabled(kShareBuffers, options));
                               }>,
                               kShareBuffers};

constexpr std::array kPasses{
    &kLowerFront,      &kAddGradients,  &kFixPorts,        &kSplitSegments,  &kSimplify,
    &kIntegerProducts, &kPackCodes,     &kTabulate,        &kSkipRoundTrips, &kHalfProducts,
    &kFoldConstants,   &kHoistSlices,   &kSinkViews,       &kFoldScales,     &kMergeSiblings,
    &kPlacePadding,    &kFuseAttention, &kSplitReductions, &kSplitConcats,   &kFuse,
    &kFuseOutputs,     &kFuseShuffles,  &kFuseDecoders,    &kFuseDepthwise,  &kFusePrologues,
    &kFusePooling,     &kWinograd,      &kTradeMultiplies, &kAssignLayouts,  &kPlanMemory};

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
      PipelineOptions chosen =
          options ? *options
                  : PipelineOptions{cpu::Target::named(cpu), *variables, *layouts, forced};
      if (!options)
        chosen.target.precision = cpu::precisionNamed(precision);
      succeeded = llvm::all_of(info.takesWholeGraph ? std::vector{getOperation()}
                                                    : weave::segmentsOf(getOperation()),
                               [&](FuncOp graph) { return info.run(graph, chosen).succeeded(); });
    });
    if (!succeeded)
      signalPassFailure();
  }

private:
  const PassInfo &info;
  std::optional<PipelineOptions> options;
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("The target CPU"), llvm::cl::init("native")};
  Option<std::string> precision{*this, "precision", llvm::cl::desc("Of the factors in products"),
                                llvm::cl::init("f32")};
  ListOption<std::string> variables{*this, "of", llvm::cl::desc("What to add gradients of")};
  ListOption<std::string> layouts{*this, "layouts", llvm::cl::desc("The ports' NAME=TAG")};
  Option<std::string> forced{*this, "force", llvm::cl::desc("The layout between convolutions")};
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
    if (!info.rewrite || llvm::StringRef(info.rewrite) != info.name ||
        isEnabled(info.name, options))
      passes.addPass(std::make_unique<GraphPass>(info, options));
  };
  if (stage == Stage::Lowered)
    add(kLowerFront);
  if (stage == Stage::Lowered && !options.gradients.empty())
    add(kAddGradients);
  if (stage == Stage::Lowered && !options.layouts.empty())
    add(kFixPorts);
  if (stage == Stage::Weave) {
    add(kSplitSegments);
    // Broadcasts move outward and twins merge first, so that folding makes no large or double copy.
    add(kSimplify);
    passes.addPass(mlir::createCSEPass());
    // Folding would dequantize the weights.
    add(kIntegerProducts);
    add(kPackCodes);
    add(kSimplify);
    passes.addPass(mlir::createCSEPass());
    add(kFoldConstants);
    add(kHoistSlices);
    // Each of these looks for plain constants, and leaves new ops on them.
    for (const PassInfo *info : {&kSinkViews, &kFoldScales, &kMergeSiblings}) {
      add(*info);
      add(kSimplify);
      add(kFoldConstants);
      passes.addPass(mlir::createCSEPass());
    }
  }
  if (stage == Stage::Fused) {
    add(kPlacePadding);
    add(kFuseAttention);
    add(kHalfProducts);
    add(kSplitReductions);
    add(kSplitConcats);
    add(kFuse);
    // A map is cheapest in an epilogue, and a convolution with a prologue feeds no other.
    for (const PassInfo *info :
         {&kFuseOutputs, &kFuseShuffles, &kFuseDecoders, &kFuseDepthwise, &kFusePrologues})
      add(*info);
    add(kFusePooling);
    add(kTabulate);
    add(kSkipRoundTrips);
    add(kWinograd);
    add(kTradeMultiplies);
    // Only what crosses a kernel's boundary has a layout.
    add(kAssignLayouts);
    // Folding the reorders of constants packs the weights.
    add(kFoldConstants);
    add(kPlanMemory);
  }
}

std::vector<std::string> rewriteNames() {
  std::vector<std::string> names;
  for (const PassInfo *info : kPasses)
    if (info->rewrite)
      names.emplace_back(info->rewrite);
  return names;
}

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
  for (const PassInfo *info : kPasses)
    mlir::registerPass([info] { return std::make_unique<GraphPass>(*info, std::nullopt); });
  registerPipeline("front-to-weave", "Lower, simplify and fold", {Stage::Lowered, Stage::Weave});
  registerPipeline("weave-to-fused", "Fuse, choose layouts, pack and plan memory", {Stage::Fused});
}

} // namespace opweave
