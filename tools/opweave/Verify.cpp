// Compares compiled results with the interpreter's, and finds where they part.
#include "Inputs.h"
#include "Loading.h"
#include "opweave/Report/KernelCheck.h"

namespace opweave::cli {
namespace {

std::string describe(const Difference &difference) {
  return fmt::format("relative error {:.2g}{}", difference.relativeError,
                     difference.mismatches ? fmt::format(", {} mismatches", difference.mismatches)
                                           : "");
}

/// Rounded factors may cost ten times their own rounding error.
Difference atPrecision(Difference difference, const std::string &precision) {
  if (precision != "f32")
    difference.limit = 10 * (precision == "bf16" ? 0x1p-8 : 0x1p-11);
  return difference;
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
                std::span<const HostTensor> expected) {
  fmt::print("\nEach kernel agrees with the interpreter on the inputs that it had.\n");
  for (auto [port, optimized, lowered] :
       llvm::zip(planned.outputs(), planned.interpret(inputs), expected))
    if (Difference difference = compare(optimized, lowered); !difference.meetsContract())
      return fmt::print("The optimized graph, interpreted, already differs from the model: '{}' "
                        "has {}. Find the rewrite that causes it with --disable REWRITE.\n",
                        port.name, describe(difference));
  fmt::print("The optimized graph, interpreted, agrees with the model too. So the kernels' "
             "rounding errors add up, or the model amplifies them.\n");
}

} // namespace

void verify(const Options &options) {
  std::unique_ptr<Compilation> compilation = openModel(options);
  Script script;
  Session session = openSession(options, script, /*usesCache=*/false);
  std::vector<InputPort> ports = inputPortsOf(session.model.get());
  std::vector<HostTensor> inputs = readOrMakeInputs(options, ports, script);
  std::vector<HostTensor> outputs = session.run(inputs);
  std::vector<HostTensor> expected = compilation->interpret(inputs);
  size_t failures = 0;
  for (auto [port, output, wanted] : llvm::zip(compilation->outputs(), outputs, expected)) {
    Difference difference = atPrecision(compare(output, wanted), options.precision);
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
