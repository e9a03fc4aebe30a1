#pragma once

#include "Device.h"

/// Finds devices by name. A driver is opened when its target is first asked for.
namespace opweave::runtime {

inline constexpr const char *kCpuTarget = "cpu";

const char *targetOf(artifact::Api api);
/// "cuda" for "cuda:1" or "cuda". Refuses a name of any other form.
std::string targetOf(std::string_view device);

/// Throws, with the reason, rather than return none.
std::span<const opweave_device> describeDevices(std::string_view target);

/// The GPU with this id, or the best of a target's that can run `program`, which may be null.
Device &openGpu(std::string_view name, const artifact::DeviceProgram *program);

} // namespace opweave::runtime
