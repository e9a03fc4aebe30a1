#pragma once

#include "Commands.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Readers/Readers.h"
#include "opweave/Report/Sizes.h"
#include "opweave/Support/HostTensor.h"
#include "opweave/runtime.h"

namespace opweave::cli {

struct InputPort {
  std::string name;
  ElementType type;
  Shape shape;
};

std::vector<InputPort> inputPortsOf(const opweave_model *model);
std::vector<InputPort> inputPortsOf(const std::vector<weave::Port> &inputs);

/// A value for each open size of `ports`: the options', or else a default.
Sizes chooseSizes(const Options &options, const std::vector<InputPort> &ports);
/// The values that `inputs` give them. Whether the inputs fit is for a run to check.
SymbolValues sizesOf(const std::vector<InputPort> &ports, std::span<const HostTensor> inputs);

FixedSizes parseFixedSizes(const Options &options);

inline bool namesInputs(const Options &options) {
  return !options.inputArchive.empty() || !options.inputFiles.empty();
}

/// The inputs that the options name, or else the script's defaults, in the order of `ports`.
std::vector<HostTensor> readInputs(const Options &options, const std::vector<InputPort> &ports,
                                   const Script &script);
/// The same, but if the options name none, seeded random ones fill in.
std::vector<HostTensor> readOrMakeInputs(const Options &options,
                                         const std::vector<InputPort> &ports, const Script &script);

} // namespace opweave::cli
