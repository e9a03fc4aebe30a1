#include "Context.h"

#include "Failure.h"
#include "ThreadPool.h"
#include "opweave/Runtime/Ports.h"

#include <algorithm>
#include <chrono>

using namespace opweave;
using namespace opweave::runtime;

namespace {

/// A thread joins a kernel only for this many operations and bytes: a few microseconds of work.
constexpr int64_t kWorkPerThread = 100'000;
constexpr int64_t kBytesAsWork = 3;
constexpr size_t kOutputAlignment = 64;

[[noreturn]] void refuse(const std::string &why) { throw Failure(OPWEAVE_BAD_ARGUMENT, why); }

void checkPointers(const opweave_tensor &input, const opweave_port &port) {
  if (input.rank > 0 && !input.shape)
    refuse("input '" + std::string(port.name) + "' has no shape");
  if (!input.data && std::count(input.shape, input.shape + input.rank, 0) == 0)
    refuse("input '" + std::string(port.name) + "' has no data");
}

} // namespace

opweave_context::opweave_context(const opweave_model &model, size_t threads)
    : threads(std::min(threads == 0 ? SIZE_MAX : threads, ThreadPool::instance().capacity())),
      model(model), descriptor(*model.descriptor), outputSizes(descriptor.outputSizes.size),
      sizes(descriptor.sizeCount), inputData(descriptor.inputs.size),
      outputData(descriptor.outputs.size) {
  model.checkCpu();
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
  model.bindSizes(inputs, sizes);

  // An input's shape may point into `outputSizes`, so it is copied before those change.
  inputSizes.clear();
  for (const opweave_tensor &input : inputs)
    inputSizes.insert(inputSizes.end(), input.shape, input.shape + input.rank);
  outputOffsets.assign(1, 0);
  size_t next = 0;
  for (const opweave_port &port : descriptor.outputs.entries()) {
    size_t bytes = findElementType(port.type).value().bytes;
    for (size_t axis = 0; axis < port.rank; ++axis, ++next)
      bytes *= outputSizes[next] = descriptor.outputSizes.data[next].in(sizes.data());
    outputOffsets.push_back(outputOffsets.back() + bytes + (-bytes & (kOutputAlignment - 1)));
  }
  workspace.reserve(descriptor.workspaceBytes.in(sizes.data()));
  isPlanned = true;
}

void opweave_context::launch(const artifact::Launch &launch) {
  buffers.clear();
  for (const artifact::Buffer &buffer : launch.buffers.entries()) {
    int64_t position = buffer.position.in(sizes.data());
    if (buffer.space == artifact::Space::Workspace)
      buffers.push_back(workspace.data() + position);
    else if (buffer.space == artifact::Space::Weights)
      buffers.push_back(const_cast<char *>(descriptor.weights.data) + position);
    else
      buffers.push_back(
          (buffer.space == artifact::Space::Input ? inputData : outputData)[position]);
  }
  struct Call {
    artifact::Kernel kernel;
    void *const *buffers;
    const int64_t *sizes;
    std::atomic<bool> faulted;
  } call{launch.kernel, buffers.data(), sizes.data(), false};
  auto runTasks = [](void *argument, int64_t begin, int64_t end) {
    auto &call = *static_cast<Call *>(argument);
    if (call.kernel(call.buffers, call.sizes, begin, end) != 0)
      call.faulted = true;
  };
  int64_t work = launch.flops.in(sizes.data()) + kBytesAsWork * launch.bytes.in(sizes.data());
  ThreadPool::instance().run({runTasks, &call, launch.tasks.in(sizes.data())},
                             std::min<size_t>(threads, work / kWorkPerThread));
  if (call.faulted)
    refuse(std::string(launch.sourceNodes) +
           ": an index is out of range; check the inputs' values");
}

void opweave_context::run(Inputs inputs, std::span<opweave_tensor> outputs) {
  if (inputs.size() != descriptor.inputs.size || outputs.size() != descriptor.outputs.size)
    refuse("the model has " + std::to_string(descriptor.inputs.size) + " input(s) and " +
           std::to_string(descriptor.outputs.size) + " output(s)");
  bool readsFirstBlock = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    checkPointers(inputs[i], descriptor.inputs.data[i]);
    inputData[i] = static_cast<char *>(const_cast<void *>(inputs[i].data));
    readsFirstBlock |= results[0].contains(inputs[i].data);
  }
  if (!isPlannedFor(inputs))
    plan(inputs);
  Pages &block = results[readsFirstBlock ? 1 : 0];
  block.reserve(outputOffsets.back());
  for (size_t i = 0; i < outputs.size(); ++i)
    outputData[i] = block.data() + outputOffsets[i];

  using Clock = std::chrono::steady_clock;
  opweave_kernel_profile *entry = profile;
  for (const artifact::Launch &each : descriptor.launches.entries()) {
    Clock::time_point start = entry ? Clock::now() : Clock::time_point();
    launch(each);
    if (entry)
      *entry++ = profileOf(each, sizes.data(),
                           std::chrono::duration<double>(Clock::now() - start).count());
    if (observer)
      observer(observerData, &each - descriptor.launches.data, buffers.data(), buffers.size());
  }

  const int64_t *shape = outputSizes.data();
  for (size_t i = 0; i < outputs.size(); shape += outputs[i++].rank) {
    const opweave_port &port = descriptor.outputs.data[i];
    outputs[i] = {port.type, port.rank, shape, outputData[i]};
  }
}
