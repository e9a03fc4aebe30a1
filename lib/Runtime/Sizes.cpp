// What follows from the shapes of a model's inputs.
#include "Failure.h"
#include "Model.h"
#include "opweave/Runtime/Ports.h"

#include <vector>

using namespace opweave;
using namespace opweave::runtime;

void opweave_model::bindSizes(std::span<const opweave_tensor> inputs,
                              std::span<int64_t> sizes) const {
  std::span<int64_t> symbols = sizes.first(descriptor->symbols.size);
  bindSymbols(descriptor->inputs.entries(), inputs, descriptor->symbols.entries(), symbols);
  auto describeValues = [&] { return describeSymbols(descriptor->symbols.entries(), symbols); };
  auto refuseSizes = [&](const std::string &why) {
    throw Failure(OPWEAVE_BAD_ARGUMENT, why + "; the inputs have " + describeValues());
  };
  if (!sizes.empty() && descriptor->computeSizes(sizes.data()) != 0)
    refuseSizes("a size overflows");
  for (const artifact::Requirement &requirement : descriptor->requirements.entries())
    if (requirement.condition.in(sizes.data()) < 0)
      refuseSizes(requirement.message);

  const artifact::Size *expected = descriptor->inputSizes.data;
  for (size_t i = 0; i < inputs.size(); ++i)
    for (int64_t size : std::span(inputs[i].shape, inputs[i].rank))
      if (size != (expected++)->in(sizes.data()))
        refuseInput(descriptor->inputs.data[i], inputs[i], describeValues());
}

opweave_plan opweave_model::plan(std::span<const opweave_tensor> inputs,
                                 opweave_kernel_profile *kernels) const {
  if (inputs.size() != descriptor->inputs.size ||
      std::ranges::any_of(inputs, [](auto &input) { return input.rank > 0 && !input.shape; }))
    throw Failure(OPWEAVE_BAD_ARGUMENT, "the model has " + std::to_string(descriptor->inputs.size) +
                                            " input(s), and each needs a shape");
  std::vector<int64_t> sizes(descriptor->sizeCount);
  // The artifact's own code computes the sizes that are not fixed.
  if (!sizes.empty())
    checkCpu();
  bindSizes(inputs, sizes);
  for (const artifact::Launch &launch : descriptor->launches.entries())
    *kernels++ = profileOf(launch, sizes.data(), 0);
  return {descriptor->cpu, static_cast<int64_t>(descriptor->weights.size),
          descriptor->workspaceBytes.in(sizes.data())};
}
