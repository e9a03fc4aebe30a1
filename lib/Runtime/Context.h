#pragma once

#include "Model.h"
#include "Pages.h"

#include <array>
#include <vector>

/// One caller's workspace and results.
struct opweave_context { // NOLINT(readability-identifier-naming)
public:
  opweave_context(const opweave_model &model, size_t threads);

  void run(std::span<const opweave_tensor> inputs, std::span<opweave_tensor> outputs);

  const size_t threads;
  opweave_kernel_profile *profile = nullptr;
  opweave_observer observer = nullptr;
  void *observerData = nullptr;
  opweave::runtime::Pages workspace;

private:
  using Inputs = std::span<const opweave_tensor>;

  bool isPlannedFor(Inputs inputs) const;
  void plan(Inputs inputs);
  void launch(const opweave::artifact::Launch &launch);

  const opweave_model &model;
  const opweave::artifact::Descriptor &descriptor;
  bool isPlanned = false;
  std::vector<int64_t> inputSizes, outputSizes, sizes;
  /// Where each output starts in a block of results, and then where the last ends.
  std::vector<size_t> outputOffsets;
  /// The second is used when a run's inputs lie in the first.
  std::array<opweave::runtime::Pages, 2> results;
  std::vector<char *> inputData, outputData;
  std::vector<void *> buffers;
};
