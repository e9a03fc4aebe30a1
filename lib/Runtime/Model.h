#pragma once

#include "Device.h"
#include "HugeWeights.h"
#include "opweave/Runtime/Steps.h"

#include <map>
#include <memory>
#include <mutex>
#include <string>

/// A loaded artifact.
struct opweave_model { // NOLINT(readability-identifier-naming)
  explicit opweave_model(const std::string &path);
  explicit opweave_model(const opweave_object &object);

  const char *target() const;
  /// The first call for a device uploads the weights and builds the kernels.
  const opweave::runtime::Resident &residentOn(opweave::runtime::Device &device) const;
  /// Throws unless this CPU can run the artifact's code.
  void checkCpu() const;
  /// Fills in all the artifact's `sizes`, and refuses inputs whose types or shapes do not fit.
  void bindSizes(std::span<const opweave_tensor> inputs, std::span<int64_t> sizes) const;
  /// Fills in a segment's `sizes` from the symbols at their start, and checks its requirements.
  void computeSizes(const opweave::artifact::Segment &segment, std::span<int64_t> sizes) const;
  void countRun() const { hugeWeights.countRun(weightsInUse); }
  opweave_plan plan(std::span<const opweave_tensor> inputs, opweave_kernel_profile *kernels) const;

  std::string path;
  std::unique_ptr<void, int (*)(void *)> library;
  /// In the newest version's form.
  std::unique_ptr<const opweave::artifact::Descriptor> descriptor;
  /// The one segment of a model with no control flow.
  opweave::artifact::Segment whole{};
  /// Null for the CPU.
  const opweave::artifact::DeviceProgram *program = nullptr;

private:
  void adopt(const void *stored, int64_t version, size_t variants);

  /// Empty for a GPU, and where they lie among those for other CPUs.
  std::span<const char> weightsInUse;
  mutable opweave::runtime::HugeWeights hugeWeights;
  mutable std::mutex residentsMutex;
  mutable std::map<const opweave::runtime::Device *, opweave::runtime::Resident> residents;
};
