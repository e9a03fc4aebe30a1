#pragma once

#include "Commands.h"
#include "opweave/Readers/Readers.h"
#include "opweave/Support/HostTensor.h"
#include "opweave/runtime.h"

namespace opweave::cli {

struct InputPort {
  std::string name;
  ElementType type;
  Shape shape;
};

std::vector<InputPort> inputPortsOf(const opweave_model *model);

FixedSizes parseFixedSizes(const Options &options);

/// The inputs that the options name, or else the script's defaults, in the order of `ports`.
std::vector<HostTensor> readInputs(const Options &options, const std::vector<InputPort> &ports,
                                   const Script &script);
/// The same, but if the options name none, seeded random ones fill in.
std::vector<HostTensor> readOrMakeInputs(const Options &options,
                                         const std::vector<InputPort> &ports, const Script &script);

} // namespace opweave::cli
