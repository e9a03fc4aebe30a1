#include "Inputs.h"
#include "Loading.h"
#include "Reports.h"
#include "opweave/Support/NumPy.h"

namespace opweave::cli {
namespace {

void deliver(const Options &options, const Script &script, std::vector<NamedTensor> outputs) {
  carryOut(options, script, outputs);
  std::erase_if(outputs, [&](const NamedTensor &output) {
    return llvm::is_contained(script.snapshots, output.name);
  });
  if (!options.outputArchive.empty())
    writeNpz(options.outputArchive, outputs);
  else if (script.reports.empty() || !options.gradients.empty())
    printSummaries(outputs);
}

void interpret(const Options &options) {
  std::unique_ptr<Compilation> compilation = openModel(options);
  compilation->advanceTo(Stage::Lowered);
  std::vector<InputPort> ports = inputPortsOf(compilation->inputs());
  std::vector<HostTensor> results =
      compilation->interpret(readInputs(options, ports, compilation->script()));
  std::vector<NamedTensor> outputs;
  for (auto [port, result] : llvm::zip(compilation->outputs(), results))
    outputs.push_back({port.name, result});
  deliver(options, compilation->script(), outputs);
}

std::vector<NamedTensor> runNamed(Session &session, std::span<const HostTensor> inputs) {
  std::vector<NamedTensor> outputs;
  for (const HostTensor &result : session.run(inputs))
    outputs.push_back({opweave_model_output(session.model.get(), outputs.size())->name, result});
  return outputs;
}

} // namespace

void run(const Options &options) {
  checkNotTheModel(options.model, options.outputArchive);
  if (options.interpret)
    return interpret(options);
  Script script;
  Session session = openSession(options, script, options.usesCache);
  deliver(options, script,
          runNamed(session, readInputs(options, inputPortsOf(session.model.get()), script)));
}

} // namespace opweave::cli
