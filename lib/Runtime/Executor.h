#pragma once

#include "Failure.h"
#include "Model.h"

#include <vector>

namespace opweave::runtime {

/// The caller's memory on a GPU. With no address, the tensor is the host's.
struct Binding {
  uint64_t address = 0;
  size_t bytes = 0;
};

/// An input or an output in one run.
struct Operand {
  size_t bytes = 0;
  /// In host memory. The executor sets an output's.
  char *data = nullptr;
  Binding binding;
};

/// A run whose inputs have been checked.
struct Job {
  std::vector<int64_t> sizes;
  std::vector<Operand> inputs, outputs;
  opweave_kernel_profile *profile = nullptr;
  opweave_observer observer = nullptr;
  void *observerData = nullptr;
};

/// Holds a context's memory, and launches the kernels.
class Executor {
public:
  virtual ~Executor() = default;

  /// The inputs may be the last run's outputs.
  virtual void run(Job &job) = 0;
  virtual std::span<char> workspace() const = 0;
  virtual size_t threads() const = 0;
  virtual const opweave_device &device() const = 0;
};

std::unique_ptr<Executor> makeCpuExecutor(const opweave_model &model, size_t threads);
std::unique_ptr<Executor> makeGpuExecutor(const opweave_model &model, Device &gpu);

[[noreturn]] inline void reportFault(const artifact::Launch &launch) {
  refuseArgument(std::string(launch.sourceNodes) +
                 ": an index is out of range; check the inputs' values");
}

} // namespace opweave::runtime
