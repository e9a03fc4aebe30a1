// What follows from the shapes of a model's inputs.
#include "Failure.h"
#include "Model.h"
#include "opweave/Runtime/Ports.h"

#include <vector>

using namespace opweave;
using namespace opweave::runtime;

namespace {

/// The values of the inputs' symbols, and of those measured ones that `message` names.
std::string describeValues(const artifact::Descriptor &descriptor, std::span<const int64_t> sizes,
                           std::string_view message = "") {
  std::vector<const char *> names;
  std::vector<int64_t> values;
  for (size_t i = 0; i < descriptor.symbols.size; ++i)
    if (const char *name = descriptor.symbols.data[i];
        name[0] != '_' || message.find(name) != std::string_view::npos) {
      names.push_back(name);
      values.push_back(sizes[i]);
    }
  return describeSymbols(names, values);
}

} // namespace

void opweave_model::computeSizes(const artifact::Segment &segment, std::span<int64_t> sizes) const {
  auto refuseSizes = [&](const std::string &why) {
    std::string values = describeValues(*descriptor, sizes, why);
    throw Failure(OPWEAVE_BAD_ARGUMENT, why + (values.empty() ? "; check the inputs' values"
                                                              : "; the inputs have " + values));
  };
  if (!sizes.empty() && segment.computeSizes(sizes.data()) != 0)
    refuseSizes("a size overflows");
  for (const artifact::Requirement &requirement : segment.requirements.entries())
    if (requirement.condition.in(sizes.data()) < 0)
      refuseSizes(requirement.message);
}

void opweave_model::bindSizes(std::span<const opweave_tensor> inputs,
                              std::span<int64_t> sizes) const {
  std::span<int64_t> symbols = sizes.first(descriptor->symbols.size);
  bindSymbols(descriptor->inputs.entries(), inputs, descriptor->symbols.entries(), symbols);
  // Those that are left will be measured.
  std::ranges::replace(symbols, -1, 0);
  computeSizes(whole, sizes);

  const artifact::Size *expected = descriptor->inputSizes.data;
  for (size_t i = 0; i < inputs.size(); ++i)
    for (int64_t size : std::span(inputs[i].shape, inputs[i].rank))
      if (size != (expected++)->in(sizes.data()))
        refuseInput(descriptor->inputs.data[i], inputs[i], describeValues(*descriptor, sizes));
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
  std::span<const artifact::Segment> segments =
      descriptor->steps.size > 0 ? descriptor->segments.entries() : std::span(&whole, 1);
  for (size_t i = 0; i < descriptor->symbols.size; ++i)
    sizes[i] = descriptor->symbols.data[i][0] == '_' ? artifact::kNominalMeasured : sizes[i];
  int64_t workspace = 0;
  for (const artifact::Segment &segment : segments) {
    sizes.resize(segment.sizeCount);
    if (!sizes.empty()) {
      // The artifact's own code computes them.
      checkCpu();
      segment.computeSizes(sizes.data());
    }
    workspace = std::max(workspace, segment.workspaceBytes.in(sizes.data()));
    for (size_t i = segment.firstLaunch; i < segment.endLaunch; ++i) {
      const artifact::Launch &launch = descriptor->launches.data[i];
      kernels[i] = {launch.name, launch.sourceNodes, 0, launch.flops.in(sizes.data()),
                    launch.bytes.in(sizes.data())};
    }
  }
  return {descriptor->cpu, static_cast<int64_t>(descriptor->weights.size), workspace};
}
