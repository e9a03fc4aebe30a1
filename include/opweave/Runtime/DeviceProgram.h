#pragma once

#include "opweave/Runtime/Artifact.h"

/// An artifact for a GPU also has a `DeviceProgram`. In its `Descriptor`, a
/// launch has no `kernel`, and its `tasks` are workgroups. Launches run one after another.
///
/// A kernel's arguments are 64-bit words: the address of its launch's fault, those of its buffers,
/// and the values of all symbols. It sets the fault, an int32 that starts as 0, for a bad index.
/// Inputs, outputs, the weights and the workspace each start at a multiple of `kDeviceAlignment`
/// bytes, and can be read up to the next multiple after their end.
namespace opweave::artifact {

inline constexpr const char *kDeviceProgramSymbol = "opweave_device_program";
inline constexpr int64_t kDeviceAlignment = 16;

/// Workgroup `y * kGridWidth + x` does the task of that number. Those past the last do nothing.
inline constexpr int64_t kGridWidth = 32768;

enum class Api : int64_t { Vulkan, Cuda }; // NOLINT(performance-enum-size)

/// Up to this many words are push constants, or one kernel parameter each. For more, the only such
/// word is the address of them all.
constexpr size_t maxDirectWords(Api api) { return api == Api::Vulkan ? 16 : 256; }

struct DeviceKernel {
  /// SPIR-V, aligned to its words, or PTX, which a zero byte follows.
  Table<char> code;
  const char *entry;
  /// Along x.
  int64_t threads;
  /// The code declares them itself.
  int64_t sharedBytes;
};

struct DeviceProgram {
  Api api;
  /// Such as "sm_80".
  const char *architecture;
  /// The device's subgroups must have at least this many threads.
  int64_t subgroupSize;
  /// Members of Vulkan's feature structs, such as "shaderFloat64". All kernels also need Vulkan 1.2
  /// with `bufferDeviceAddress`, `shaderInt64`, subgroup shuffles, and NaN and Inf kept in float32.
  Table<const char *> features;
  Table<DeviceKernel> kernels;
  /// A position in `kernels` for each launch.
  Table<int64_t> kernelOfLaunch;
};

} // namespace opweave::artifact
