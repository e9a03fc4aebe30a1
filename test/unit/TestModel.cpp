#include "TestModel.h"

#include "opweave/Codegen/GPU.h"
#include "opweave/Runtime/Session.h"
#include "opweave/Support/Accuracy.h"
#include "opweave/Support/Files.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using Tensors = std::vector<HostTensor>;

mlir::OwningOpRef<mlir::ModuleOp> build(mlir::MLIRContext &context, const Recipe &recipe,
                                        uint64_t seed, std::array<Tensors, 2> &runs) {
  context.loadDialect<mlir::func::FuncDialect, weave::WeaveDialect>();
  mlir::OpBuilder builder(&context);
  mlir::Location location = builder.getUnknownLoc();
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(location);
  builder.setInsertionPointToEnd(module->getBody());
  auto function =
      mlir::func::FuncOp::create(builder, location, "main", builder.getFunctionType({}, {}));
  mlir::Block &body = *function.addEntryBlock();
  builder.setInsertionPointToEnd(&body);

  ops::Graph graph(builder, location);
  ModelBuilder model(seed, graph, body);
  llvm::SmallVector<mlir::Value> outputs;
  for (ops::Tensor output : recipe(model))
    outputs.push_back(output.value());
  auto terminator = mlir::func::ReturnOp::create(builder, location, outputs);
  function.setType(builder.getFunctionType(body.getArgumentTypes(), terminator.getOperandTypes()));
  runs = model.runs;
  return module;
}

/// Results may view memory that a later pass frees, or that a later run overwrites.
Tensors cloned(Tensors tensors) {
  for (HostTensor &tensor : tensors)
    tensor = tensor.clone();
  return tensors;
}

void expectAccurate(const Tensors &actual, const Tensors &reference, const char *what) {
  for (auto [i, got, wanted] : llvm::enumerate(actual, reference)) {
    Difference difference = compare(got, wanted);
    EXPECT_TRUE(difference.meetsContract())
        << what << ": output " << i << ", " << got.describe() << ", has a relative error of "
        << difference.relativeError << " and " << difference.mismatches << " mismatches";
  }
}

void expectSameBits(const Tensors &actual, const Tensors &reference, const char *what) {
  auto bytes = [](const HostTensor &x) { return llvm::StringRef(x.data(), x.byteCount()); };
  for (auto [i, got, wanted] : llvm::enumerate(actual, reference))
    EXPECT_TRUE(bytes(got) == bytes(wanted)) << what << " changes output " << i;
}

/// Runs where each float that a kernel reads before writing, or fails to write, is NaN.
Tensors runOnDirtyMemory(Session &session, const Tensors &inputs) {
  for (HostTensor &output : session.run(inputs))
    std::fill_n(output.data(), output.byteCount(), '\xff');
  size_t bytes = 0;
  void *workspace = opweave_context_workspace(session.context.get(), &bytes);
  std::fill_n(static_cast<char *>(workspace), bytes, '\xff');
  return session.run(inputs);
}

/// Returns whether its kernels have `form`.
bool expectModelMatchesInterpreter(TestModel &model, const Form &form) {
  SCOPED_TRACE(model.compilation.print(Stage::Lowered));
  std::vector<Tensors> references;
  for (const Tensors &inputs : model.runs)
    references.push_back(cloned(model.compilation.interpret(inputs)));
  model.compilation.advanceTo(Stage::Fused);
  expectAccurate(model.compilation.interpret(model.runs[0]), references[0], "the fused graph");
  bool hasForm = form && form(model.compilation.graph());

  TemporaryFile artifact("so");
  std::move(model.compilation).writeArtifact(artifact.path());
  Session serial(artifact.path(), 1), parallel(artifact.path(), 2);
  for (auto [inputs, reference] : llvm::zip(model.runs, references)) {
    std::string shapes = "inputs:";
    for (const HostTensor &input : inputs)
      shapes += " " + input.describe();
    SCOPED_TRACE(shapes);
    Tensors results = cloned(serial.run(inputs));
    expectAccurate(results, reference, "the artifact");
    expectSameBits(runOnDirtyMemory(serial, inputs), results, "dirty memory");
    expectSameBits(runOnDirtyMemory(parallel, inputs), results, "a second thread");
  }
  return hasForm;
}

/// The same for a graph of `recipe`. After a failure it does nothing, so that one report stands
/// out.
bool check(const Recipe &recipe, uint64_t seed, const PipelineOptions &options,
           const Form &form = {}) {
  if (testing::Test::HasFailure())
    return false;
  SCOPED_TRACE(fmt::format("OPWEAVE_SEED={}, {}-byte vectors, forced layout '{}', disabled '{}'",
                           seed, options.target.vectorBytes, options.forcedLayout,
                           fmt::join(options.disabled, ",")));
  bool hasForm = false;
  EXPECT_NO_THROW({
    TestModel model(recipe, seed, options);
    hasForm = expectModelMatchesInterpreter(model, form);
  });
  return hasForm;
}

constexpr std::array kForcedLayouts{"nchw", "nhwc", "nChw8c", "nChw16c"};

/// The choices follow each other in turn as `turn` counts up, and so do the targets.
PipelineOptions withForcedLayout(uint64_t turn) {
  std::vector<cpu::Target> targets = runnableTargets();
  return {.target = targets[turn % targets.size()],
          .forcedLayout = kForcedLayouts[turn % kForcedLayouts.size()]};
}

PipelineOptions withoutRewrite(uint64_t turn) {
  std::vector<cpu::Target> targets = runnableTargets();
  std::vector<std::string> names = rewriteNames();
  return {.target = targets[turn % targets.size()], .disabled = {names[turn % names.size()]}};
}

} // namespace

Dim ModelBuilder::size(const Sizes &choices) {
  if (!allowsSymbols || oneIn(3))
    return pick(choices);
  std::string name = fmt::format("s{}", symbolValues[0].size());
  for (SymbolValues &values : symbolValues)
    values[name] = pick(choices);
  return Dim::symbol(name);
}

ops::Tensor ModelBuilder::input(const Shape &shape, ElementType type) {
  for (auto [inputs, values] : llvm::zip(runs, symbolValues))
    inputs.push_back(sample(evaluate(shape, values), type));
  mlir::Operation *function = body.getParentOp();
  return {graph, body.addArgument(weave::TensorType::of(function->getContext(), shape, type),
                                  function->getLoc())};
}

ops::Tensor ModelBuilder::weights(const Shape &shape, ElementType type) {
  if (!isConstant(shape) || oneIn(4))
    return input(shape, type);
  return constant(shape, type);
}

ops::Tensor ModelBuilder::constant(const Shape &shape, ElementType type) {
  return graph.constant(sample(evaluate(shape, {}), type));
}

// Floats are multiples of 1/16, whose sums and products are exact in any order. So a result that
// cancels to nearly 0 does not fail by rounding alone, and maxima have ties.
HostTensor ModelBuilder::sample(const Sizes &shape, ElementType type) {
  std::vector<double> values(HostTensor(type, shape).size());
  for (double &value : values) {
    value = static_cast<double>(type.isBool() ? between(0, 1) : between(-16, 16));
    if (type.isFloat())
      value /= 16;
    else if (!type.isSigned())
      value = std::abs(value);
  }
  return HostTensor::of(type, shape, values);
}

TestModel::TestModel(const Recipe &recipe, uint64_t seed, const PipelineOptions &options)
    : compilation(
          "test", [&](mlir::MLIRContext &context) { return build(context, recipe, seed, runs); },
          options) {}

std::vector<cpu::Target> runnableTargets() {
  if (const char *api = std::getenv("OPWEAVE_GPU"))
    return {gpu::attach(cpu::Target::named("native"), {api})};
  std::vector<cpu::Target> targets{cpu::Target::named("native")};
  for (const char *name : {"neoverse-n1", "znver4"}) {
    cpu::Target target = cpu::Target::named(name);
    target.name = targets[0].name;
    target.triple = targets[0].triple;
    target.features = targets[0].features;
    targets.push_back(target);
  }
  return targets;
}

void expectKernelsMatchInterpreter(const Recipe &recipe, uint64_t count) {
  for (uint64_t seed = firstSeed(); seed < firstSeed() + count; ++seed)
    for (const cpu::Target &target : runnableTargets())
      check(recipe, seed, {target});
}

Form anyKernel(const std::function<bool(weave::FusionOp)> &predicate) {
  return [=](mlir::func::FuncOp graph) {
    return llvm::any_of(graph.getOps<weave::FusionOp>(), predicate);
  };
}

void expectFormMatchesInterpreter(const Recipe &recipe, const Form &form, uint64_t count) {
  constexpr uint64_t kMaxSeedsForEach = 4;
  uint64_t found = 0;
  for (uint64_t seed = firstSeed(); found < count && !testing::Test::HasFailure(); ++seed) {
    ASSERT_LT(seed - firstSeed(), kMaxSeedsForEach * count) << "only " << found << " had the form";
    // The recipes are drawn for the forms that pay on a CPU.
    found += llvm::count_if(runnableTargets(), [&](const cpu::Target &target) {
               return check(recipe, seed, {target}, form) || target.device;
             }) > 0;
    // The lowest bit of a seed already decides on symbols.
    check(recipe, seed, withForcedLayout(seed + seed / 4));
    check(recipe, seed, withoutRewrite(Random(seed).between(0, 1 << 16)));
  }
}

void expectEveryOptionMatchesInterpreter(const Recipe &recipe) {
  for (uint64_t turn = 0; turn < kForcedLayouts.size(); ++turn)
    check(recipe, firstSeed(), withForcedLayout(firstSeed() + turn));
  for (uint64_t turn = 0; turn < rewriteNames().size(); ++turn)
    check(recipe, firstSeed(), withoutRewrite(firstSeed() + turn));
}

} // namespace opweave::test
