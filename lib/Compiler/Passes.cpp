// The passes by name, and how MLIR runs one.
#include "Passes.h"

#include "opweave/Codegen/CpuChoices.h"
#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/LayoutTags.h"
#include "opweave/Transforms/HoistSlices.h"
#include "opweave/Transforms/Transforms.h"

#include "mlir/Pass/Pass.h"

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

constexpr auto kPasses = std::to_array<PassInfo>({
    {"lower-front", "Lower front ops to weave",
     [](FuncOp graph, const PipelineOptions &) { return lowerFront(graph); }, nullptr},
    {"add-gradients", "Add the backward graph",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       addGradients(graph, options.gradients);
     }>,
     nullptr},
    {"fix-ports", "Store inputs and outputs in given formats",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       fixPorts(graph, options.layouts);
     }>,
     nullptr},
    {"split-segments", "Cut the graph at its control flow", runTransform<splitSegments>, nullptr},
    {"simplify", "Apply exact local rewrites", runTransform<simplify>, nullptr},
    {"integer-products", "Multiply quantized tensors as integers",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       if (!options.target.device)
         makeIntegerProducts(graph, cpu::integerInputOf(options.target));
     }>},
    {"pack-codes", "Keep dequantized weights narrow",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       packCodes(graph, cpu::decodingOf(options.target));
     }>},
    {"tabulate", "Look up long functions of one byte",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       if (cpu::hasLookUps(options.target))
         tabulate(graph);
     }>},
    {"skip-round-trips", "Only round what is quantized and turned back",
     runTransform<skipRoundTrips>},
    {"half-products", "Round the factors of products to 16 bits",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       makeHalfProducts(graph, [&](mlir::Operation *contraction) {
         return cpu::halfTypesOf(contraction, options.target);
       });
     }>,
     nullptr},
    {"fold-constants", "Evaluate what depends on no input", runTransform<foldConstants>, nullptr,
     /*takesWholeGraph=*/true},
    {"hoist-slices", "Spare matmuls the rows that no output needs", runTransform<hoistSlices>},
    {"sink-views", "Move transposes and reshapes until they cancel", runTransform<sinkViews>},
    {"fold-scales", "Move per-channel factors into weights", runTransform<foldScales>},
    {"merge-siblings", "Join the contractions of one input", runTransform<mergeSiblings>},
    {"place-padding", "Move zero padding into or out of convolutions", runTransform<placePadding>},
    {"fuse-attention", "Make one kernel of each attention", runTransform<fuseAttention>},
    {"split-reductions", "Reduce very long rows in parts", runTransform<splitReductions>},
    {"split-concats", "Give each piece of a concat its own kernel", runTransform<splitConcats>},
    {"fuse", "Group ops into kernels",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       fuse(graph, isEnabled(kFuseOps, options));
     }>,
     kFuseOps},
    {"fuse-outputs", "Let an epilogue store several results", runTransform<fuseOutputs>},
    {"fuse-shuffles", "Shuffle channels as a convolution stores them", runTransform<fuseShuffles>},
    {"fuse-decoders", "Decode a matmul's operands in its kernel", runTransform<fuseDecoders>,
     nullptr},
    {"fuse-depthwise", "Feed depthwise convolutions through the cache",
     runTransform<fuseDepthwise>},
    {"fuse-prologues", "Compute a contraction's input in its kernel", runTransform<fusePrologues>},
    {"fuse-pooling", "Sum a depthwise convolution's lines in its kernel",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       // On a GPU, many threads share a line.
       if (!options.target.device)
         fusePooling(graph);
     }>},
    {"winograd", "Prepare convolutions for Winograd's method",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       applyWinograd(graph,
                     [&](weave::ConvOp conv) { return cpu::planWinograd(conv, options.target); });
     }>},
    {"trade-multiplies", "Prepare products to use idle add pipes",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       cpu::tradeMultiplies(graph, options.target);
     }>,
     "trade-multiplies", /*takesWholeGraph=*/true},
    {"assign-layouts", "Choose the layouts between kernels",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       std::optional<Layout> forced;
       if (!options.forcedLayout.empty())
         forced = parseLayoutTag(options.forcedLayout);
       assignLayouts(graph, options.target.policy(), forced);
     }>,
     nullptr},
    {"plan-memory", "Place intermediate results in one workspace",
     runTransform<[](FuncOp graph, const PipelineOptions &options) {
       planMemory(graph, isEnabled(kShareBuffers, options));
     }>,
     kShareBuffers},
});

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

} // namespace

void addPass(mlir::OpPassManager &passes, llvm::StringRef name, const PipelineOptions &options) {
  const auto *info =
      llvm::find_if(kPasses, [&](const PassInfo &each) { return name == each.name; });
  if (info == kPasses.end())
    fail("internal error: there is no pass '{}'", name.str());
  if (!info->rewrite || name != info->rewrite || isEnabled(info->name, options))
    passes.addPass(std::make_unique<GraphPass>(*info, options));
}

std::vector<std::string> rewriteNames() {
  std::vector<std::string> names;
  for (const PassInfo &info : kPasses)
    if (info.rewrite)
      names.emplace_back(info.rewrite);
  return names;
}

void registerSinglePasses() {
  for (const PassInfo &info : kPasses)
    mlir::registerPass([&info] { return std::make_unique<GraphPass>(info, std::nullopt); });
}

} // namespace opweave
