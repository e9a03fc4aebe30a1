#pragma once

#include "Device.h"

#include <map>
#include <memory>
#include <mutex>
#include <string>

/// A loaded artifact.
struct opweave_model { // NOLINT(readability-identifier-naming)
  explicit opweave_model(const std::string &path);

  const char *target() const;
  /// The first call for a device uploads the weights and builds the kernels.
  const opweave::runtime::Resident &residentOn(opweave::runtime::Device &device) const;
  /// Throws unless this CPU can run the artifact's code.
  void checkCpu() const;
  /// Fills in all the artifact's `sizes`, and refuses inputs whose types or shapes do not fit.
  void bindSizes(std::span<const opweave_tensor> inputs, std::span<int64_t> sizes) const;
  opweave_plan plan(std::span<const opweave_tensor> inputs, opweave_kernel_profile *kernels) const;

  std::string path;
  std::unique_ptr<void, int (*)(void *)> library;
  const opweave::artifact::Descriptor *descriptor;
  /// Null for the CPU.
  const opweave::artifact::DeviceProgram *program = nullptr;

private:
  mutable std::mutex residentsMutex;
  mutable std::map<const opweave::runtime::Device *, opweave::runtime::Resident> residents;
};

namespace opweave::runtime {

inline opweave_kernel_profile profileOf(const artifact::Launch &launch, const int64_t *sizes,
                                        double seconds) {
  return {launch.name, launch.sourceNodes, seconds, launch.flops.in(sizes), launch.bytes.in(sizes)};
}

} // namespace opweave::runtime
