// Asks a compiled artifact about itself, through the C API.
#include "Gather.h"
#include "opweave/Codegen/GPU.h"
#include "opweave/Support/Error.h"

namespace opweave::facts {
namespace {

std::vector<Port> describePorts(const opweave_model *artifact, decltype(opweave_model_input) portAt,
                                const SymbolValues &sizes) {
  std::vector<Port> ports;
  while (const opweave_port *port = portAt(artifact, ports.size())) {
    Shape shape;
    for (const char *size : std::span(port->size_names, port->rank))
      shape.push_back(Dim::parse(size));
    ports.push_back(describePort(port->name, findElementType(port->type).value(), shape, sizes));
  }
  return ports;
}

} // namespace

Model ofArtifact(const std::string &name, const opweave_model *artifact, const Sizes &sizes) {
  Model model{name, "", sizes, describePorts(artifact, opweave_model_input, sizes.values)};
  std::vector<opweave_tensor> inputs;
  for (const Port &port : model.inputs)
    inputs.push_back({findElementType(port.type)->code, port.shape.size(), port.shape.data()});
  opweave_plan plan;
  std::vector<opweave_kernel_profile> kernels(opweave_model_kernel_count(artifact));
  opweave_status status =
      opweave_model_plan(artifact, inputs.data(), inputs.size(), &plan, kernels.data());
  if (status == OPWEAVE_UNSUPPORTED_CPU)
    fail("{}. Its own code computes its open sizes; to see them here, inspect the model with --cpu",
         opweave_last_error());
  if (status != OPWEAVE_OK)
    fail("{}: {}", name, opweave_last_error());

  model.cpu = plan.cpu;
  while (const char *needed = opweave_model_operator(artifact, model.nativeOperators.size()))
    model.nativeOperators.emplace_back(needed);
  model.outputs = describePorts(artifact, opweave_model_output, sizes.values);
  for (const opweave_kernel_profile &kernel : kernels) {
    auto [symbol, schedule] = llvm::StringRef(kernel.name).split(": ");
    model.kernels.push_back(
        {symbol.str(), schedule.str(), kernel.source_nodes, kernel.flops, kernel.bytes});
  }
  model.workspaceBytes = plan.workspace_bytes;
  model.weightBytes = plan.weight_bytes;
  cpu::Target host = inFile(name, [&] { return cpu::Target::named(plan.cpu); });
  std::string target = opweave_model_target(artifact);
  model.roofline = Roofline::of(target == "cpu" ? host : gpu::attach(host, {target}));
  return model;
}

} // namespace opweave::facts
