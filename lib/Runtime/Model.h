#pragma once

#include "opweave/Runtime/Artifact.h"

#include <memory>
#include <string>

/// A loaded artifact.
struct opweave_model { // NOLINT(readability-identifier-naming)
  explicit opweave_model(const std::string &path);

  /// Throws unless this CPU can run the artifact's code.
  void checkCpu() const;
  /// Fills in all the artifact's `sizes`, and refuses inputs whose types or shapes do not fit.
  void bindSizes(std::span<const opweave_tensor> inputs, std::span<int64_t> sizes) const;
  opweave_plan plan(std::span<const opweave_tensor> inputs, opweave_kernel_profile *kernels) const;

  std::string path;
  std::unique_ptr<void, int (*)(void *)> library;
  const opweave::artifact::Descriptor *descriptor;
};

namespace opweave::runtime {

inline opweave_kernel_profile profileOf(const artifact::Launch &launch, const int64_t *sizes,
                                        double seconds) {
  return {launch.name, launch.sourceNodes, seconds, launch.flops.in(sizes), launch.bytes.in(sizes)};
}

} // namespace opweave::runtime
