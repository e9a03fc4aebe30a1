#pragma once

#include "Commands.h"
#include "opweave/Readers/InputShapes.h"
#include "opweave/Support/HostTensor.h"

namespace opweave::cli {

struct InputPort {
  std::string name;
  ElementType type;
  Shape shape;
};

std::vector<InputPort> inputPortsOf(const opweave_model *model);

FixedSizes parseFixedSizes(const Options &options);

/// The inputs that the options name, in the order of `ports`.
std::vector<HostTensor> readInputs(const Options &options, const std::vector<InputPort> &ports);
/// The same, or seeded random ones if the options name none.
std::vector<HostTensor> readOrMakeInputs(const Options &options,
                                         const std::vector<InputPort> &ports);

} // namespace opweave::cli
