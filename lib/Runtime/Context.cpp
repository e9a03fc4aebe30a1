#include "Context.h"

#include "Devices.h"
#include "opweave/Runtime/Ports.h"

#include <algorithm>

using namespace opweave;
using namespace opweave::runtime;

namespace {

void checkPointers(const opweave_tensor &input, const opweave_port &port, bool isBound) {
  if (input.rank > 0 && !input.shape)
    refuseArgument("input '" + std::string(port.name) + "' has no shape");
  if (!input.data && !isBound && std::count(input.shape, input.shape + input.rank, 0) == 0)
    refuseArgument("input '" + std::string(port.name) + "' has no data");
}

/// `sizes` has the ports' shapes, one after another.
void countBytes(std::span<const opweave_port> ports, const int64_t *sizes,
                std::span<Operand> operands) {
  for (size_t i = 0; i < ports.size(); sizes += ports[i++].rank) {
    std::span shape(sizes, ports[i].rank);
    int64_t bytes = std::ranges::count(shape, 0) ? 0 : findElementType(ports[i].type).value().bytes;
    for (int64_t size : shape)
      if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > kMaxBytes)
        throw Failure(OPWEAVE_OUT_OF_MEMORY,
                      "cannot allocate '" + std::string(ports[i].name) + "': it is too large");
    operands[i].bytes = bytes;
  }
}

} // namespace

opweave_context::opweave_context(const opweave_model &model, std::string_view device,
                                 size_t threads)
    : draws(*model.descriptor), model(model), descriptor(*model.descriptor),
      outputSizes(descriptor.outputSizes.size) {
  model.checkCpu();
  if (std::string target = targetOf(device); target != model.target())
    refuseArgument("the model was compiled for " + std::string(model.target()) +
                   ", so it cannot run on '" + std::string(device) +
                   "'; compile it with --target " + target);
  job.sizes.resize(descriptor.sizeCount);
  job.inputs.resize(descriptor.inputs.size);
  job.outputs.resize(descriptor.outputs.size);
  job.segment = &model.whole;
  Device *gpu = model.program ? &openGpu(device, model.program) : nullptr;
  executor = gpu ? makeGpuExecutor(model, *gpu) : makeCpuExecutor(model, threads);
  if (descriptor.steps.size > 0)
    walker.emplace(model, *executor, gpu);
}

void opweave_context::bind(std::span<Operand> operands, const char *role, size_t index,
                           Binding binding) const {
  if (!model.program)
    refuseArgument("the model runs on the CPU, so it cannot use a GPU's memory");
  if (index >= operands.size())
    refuseArgument("the model has " + std::to_string(operands.size()) + " " + role + "(s)");
  if (binding.address % artifact::kDeviceAlignment != 0)
    refuseArgument("a bound address must be a multiple of " +
                   std::to_string(artifact::kDeviceAlignment));
  operands[index].binding = binding;
}

bool opweave_context::isPlannedFor(Inputs inputs) const {
  const int64_t *known = inputSizes.data();
  for (size_t i = 0; isPlanned && i < inputs.size(); known += inputs[i++].rank) {
    const opweave_port &port = descriptor.inputs.data[i];
    if (inputs[i].type != port.type || inputs[i].rank != port.rank ||
        !std::equal(known, known + port.rank, inputs[i].shape))
      return false;
  }
  return isPlanned;
}

void opweave_context::plan(Inputs inputs) {
  isPlanned = false;
  model.bindSizes(inputs, job.sizes);

  // An input's shape may point into `outputSizes`, so it is copied before those change.
  inputSizes.clear();
  for (const opweave_tensor &input : inputs)
    inputSizes.insert(inputSizes.end(), input.shape, input.shape + input.rank);
  countBytes(descriptor.inputs.entries(), inputSizes.data(), job.inputs);
  if (!walker)
    sizeOutputs(job);
  isPlanned = true;
}

void opweave_context::sizeOutputs(Job &last) {
  for (size_t i = 0; i < outputSizes.size(); ++i)
    outputSizes[i] = descriptor.outputSizes.data[i].in(last.sizes.data());
  countBytes(descriptor.outputs.entries(), outputSizes.data(), last.outputs);
}

Job &opweave_context::walk() {
  executor->checkBindings(job.inputs, {});
  Job &last = walker->walkToLast(job);
  last.outputs = job.outputs;
  sizeOutputs(last);
  return last;
}

void opweave_context::run(Inputs inputs, std::span<opweave_tensor> outputs) {
  if (inputs.size() != descriptor.inputs.size || outputs.size() != descriptor.outputs.size)
    refuseArgument("the model has " + std::to_string(descriptor.inputs.size) + " input(s) and " +
                   std::to_string(descriptor.outputs.size) + " output(s)");
  for (size_t i = 0; i < inputs.size(); ++i) {
    checkPointers(inputs[i], descriptor.inputs.data[i], job.inputs[i].binding.address != 0);
    job.inputs[i].data = static_cast<char *>(const_cast<void *>(inputs[i].data));
  }
  if (!isPlannedFor(inputs))
    plan(inputs);
  for (size_t i = 0; job.profile && i < descriptor.launches.size; ++i)
    job.profile[i] = {descriptor.launches.data[i].name, descriptor.launches.data[i].sourceNodes};
  model.countRun();
  draws.bindNextRun(job.sizes);
  Job &last = walker ? walk() : job;
  executor->checkBindings(job.inputs, last.outputs);
  executor->run(last);

  const int64_t *shape = outputSizes.data();
  for (size_t i = 0; i < outputs.size(); shape += outputs[i++].rank) {
    const opweave_port &port = descriptor.outputs.data[i];
    outputs[i] = {port.type, port.rank, shape, last.outputs[i].data};
  }
}
