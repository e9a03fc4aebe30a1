// Compares compiled results with the interpreter's, and finds where they part.
#include "Inputs.h"
#include "Loading.h"
#include "opweave/Report/Expected.h"
#include "opweave/Report/Guarded.h"
#include "opweave/Report/KernelCheck.h"
#include "opweave/Report/Reduction.h"
#include "opweave/Support/NumPy.h"
#include "opweave/random.h"

#include <filesystem>

namespace opweave::cli {
namespace {

std::string describe(const Difference &difference) {
  if (difference.isDueToTies)
    return fmt::format("relative error {:.2g}, where ties in quantizing allow {:.2g}",
                       difference.relativeError, difference.limit);
  return fmt::format("relative error {:.2g}{}", difference.relativeError,
                     difference.mismatches ? fmt::format(", {} mismatches", difference.mismatches)
                                           : "");
}

/// Rounded factors may cost ten times their own rounding error.
Difference atPrecision(Difference difference, const std::string &precision) {
  if (precision != "f32")
    difference.limit = std::max(difference.limit, 10 * (precision == "bf16" ? 0x1p-8 : 0x1p-11));
  return difference;
}

Expected expectedOf(Compilation &model, std::span<const HostTensor> inputs) {
  return {model.graph(), [&] { return model.interpret(inputs); }};
}

std::vector<HostTensor> runAsInterpreted(Session &session, std::span<const HostTensor> inputs) {
  // The numbers that the interpreter draws.
  opweave_context_set_seed(session.context.get(), 0);
  return session.run(inputs);
}

void printTable(const std::vector<KernelVerdict> &verdicts) {
  fmt::print("\n{:>5}  {:<34} {:>9} {:>10}  {:<7} {}\n", "#", "kernel", "error", "mismatches",
             "verdict", "nodes");
  for (auto [position, verdict] : llvm::enumerate(verdicts))
    fmt::print("{:>5}  {:<34} {:>9.2g} {:>10}  {:<7} {}\n", position, verdict.name,
               verdict.difference.relativeError, verdict.difference.mismatches,
               verdict.holds() ? "ok" : "FAILED", verdict.nodes);
}

void printFault(size_t position, const KernelVerdict &verdict) {
  fmt::print("\nThe first kernel that differs is #{} ({}), from {}.\n", position, verdict.name,
             verdict.nodes);
  if (verdict.changedInput)
    fmt::print("It did not find the result of {} in memory as that was written. This is a fault "
               "in the compiler.\n",
               *verdict.changedInput);
  else
    fmt::print("On the inputs that it had, its result has {}.\n", describe(verdict.difference));
}

/// For outputs that differ although no kernel does.
void blameGraph(Compilation &planned, std::span<const HostTensor> inputs,
                const Expected &expected) {
  fmt::print("\nEach kernel agrees with the interpreter on the inputs that it had.\n");
  for (auto [port, difference] :
       llvm::zip(planned.outputs(), expected.compareWith(planned.interpret(inputs))))
    if (!difference.meetsContract())
      return fmt::print("The optimized graph, interpreted, already differs from the model: '{}' "
                        "has {}. Find the rewrite that causes it with --disable REWRITE.\n",
                        port.name, describe(difference));
  fmt::print("The optimized graph, interpreted, agrees with the model too. So the kernels' "
             "rounding errors add up, or the model amplifies them.\n");
}

bool agrees(const Options &options, Compilation &compilation, std::span<const HostTensor> inputs) {
  Expected expected = expectedOf(compilation, inputs);
  TemporaryFile artifact("so");
  std::move(compilation).writeArtifact(artifact.path());
  Session session(artifact.path(), options.threads, options.device, loadPlugins(options));
  // What stray accesses do must not depend on luck, or parts would fail at random.
  auto guarded = llvm::map_to_vector(inputs, guardedCopy);
  runAsInterpreted(session, guarded);
  size_t bytes = 0;
  void *workspace = opweave_context_workspace(session.context.get(), &bytes);
  std::fill_n(static_cast<char *>(workspace), bytes, '\xff');
  return llvm::all_of(expected.compareWith(runAsInterpreted(session, guarded)),
                      [&](const Difference &difference) {
                        return atPrecision(difference, options.precision).meetsContract();
                      });
}

/// Returns their path, which lies beside the reduced model's.
std::string checkReducedInputs(const Options &options) {
  if (!options.reduced.ends_with(".onnx"))
    fail("{}: --reduce writes an ONNX file, so give it a name that ends in .onnx", options.reduced);
  checkNotTheModel(options.model, options.reduced);
  std::string path = std::filesystem::path(options.reduced).replace_extension("npz");
  if (std::error_code error; std::filesystem::equivalent(path, options.inputArchive, error))
    fail("{}: the reduced model's inputs would replace the given ones; choose another name", path);
  return path;
}

void reduce(const Options &options) {
  std::string inputsPath = checkReducedInputs(options);
  std::vector<InputPort> ports = inputPortsOf(openModel(options)->inputs());
  std::vector<NamedTensor> inputs;
  std::vector<Shape> shapes;
  std::vector<HostTensor> tensors = readOrMakeInputs(options, ports, {});
  for (auto [port, tensor] : llvm::zip(ports, tensors)) {
    // Each part declares its inputs as it gets them, so no run would refuse this one.
    if (tensor.type() != port.type || tensor.shape().size() != port.shape.size() ||
        tensor.shape() != evaluate(port.shape, sizesOf(ports, tensors)))
      fail("input '{}' is {}, and the model expects {}{}", port.name, tensor.describe(),
           port.type.name, str(port.shape));
    inputs.push_back({port.name, tensor});
    shapes.push_back(port.shape);
  }
  std::optional<Reduction> reduction = reduceModel(options.model, resolveOptions(options), inputs,
                                                   shapes, std::bind_front(agrees, options));
  if (!reduction)
    return fmt::print("All outputs meet the accuracy contract, so there is nothing to reduce.\n");
  writeNpz(inputsPath, reduction->inputs);
  writeFile(options.reduced, reduction->model);
  fmt::print("{} has {} of the {} nodes, and {} has its inputs:\n", options.reduced,
             reduction->nodes.size(), reduction->formerNodeCount, inputsPath);
  for (const std::string &node : reduction->nodes)
    fmt::print("  {}\n", node);
  fail("{}: {}", options.reduced, reduction->symptom);
}

} // namespace

void verify(const Options &options) {
  if (!options.reduced.empty())
    return reduce(options);
  std::unique_ptr<Compilation> compilation = openModel(options);
  Script script;
  Session session = openSession(options, script, /*usesCache=*/false);
  std::vector<InputPort> ports = inputPortsOf(session.model.get());
  std::vector<HostTensor> inputs = readOrMakeInputs(options, ports, script);
  std::vector<HostTensor> outputs = runAsInterpreted(session, inputs);
  Expected expected = expectedOf(*compilation, inputs);
  size_t failures = 0;
  for (auto [port, wanted, exact] :
       llvm::zip(compilation->outputs(), expected.results, expected.compareWith(outputs))) {
    Difference difference = atPrecision(exact, options.precision);
    failures += !difference.meetsContract();
    fmt::print("{}  {}  {}  {}\n", port.name, wanted.describe(), describe(difference),
               difference.meetsContract() ? "ok" : "FAILED");
  }
  if (failures == 0 && !options.kernels)
    return;

  // The same passes with the same options give the artifact's plan.
  compilation->advanceTo(Stage::Fused);
  bool checksAll = options.kernels || options.precision != "f32";
  bool canCheck = weave::segmentsOf(compilation->graph())[0] == compilation->graph();
  std::vector<KernelVerdict> verdicts;
  if (canCheck || options.kernels)
    verdicts = checkKernels(compilation->graph(), session, inputs, sizesOf(ports, inputs),
                            checksAll ? CheckExtent::AllKernels : CheckExtent::UpToFirstFault);
  for (KernelVerdict &verdict : verdicts)
    verdict.difference = atPrecision(verdict.difference, options.precision);
  if (options.kernels)
    printTable(verdicts);
  auto fault = std::ranges::find(verdicts, false, &KernelVerdict::holds);
  if (fault != verdicts.end())
    printFault(fault - verdicts.begin(), *fault);
  else if (failures > 0 && canCheck)
    blameGraph(*compilation, inputs, expected);

  if (failures > 0)
    fail("{}: {} of {} outputs differ from the interpreter's by more than the accuracy contract "
         "allows",
         options.model, failures, outputs.size());
  if (fault != verdicts.end())
    fail("{}: the outputs meet the accuracy contract, but {} of {} kernels do not", options.model,
         std::ranges::count(verdicts, false, &KernelVerdict::holds), verdicts.size());
}

} // namespace opweave::cli
