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

/// What the caller wants to see of a run.
struct Watch {
  opweave_kernel_profile *profile = nullptr;
  opweave_observer observer = nullptr;
  void *observerData = nullptr;
};

/// A run of one segment, whose inputs have been checked.
struct Job : Watch {
  const artifact::Segment *segment = nullptr;
  std::vector<int64_t> sizes;
  std::vector<Operand> inputs, outputs;
  /// Otherwise the executor finds memory for the outputs that are not bound.
  bool hasOutputMemory = false;

  /// A kernel in a loop runs many times.
  void addToProfile(size_t position, const artifact::Launch &launch, double seconds) const {
    profile[position].seconds += seconds;
    profile[position].flops += launch.flops.in(sizes.data());
    profile[position].bytes += launch.bytes.in(sizes.data());
  }
};

/// Holds a context's memory, and launches the kernels.
class Executor {
public:
  virtual ~Executor() = default;

  /// Takes the model's own inputs and outputs.
  virtual void checkBindings(std::span<const Operand> inputs,
                             std::span<const Operand> outputs) const {}
  /// The inputs may be the last run's outputs.
  virtual void run(Job &job) = 0;
  virtual std::span<char> workspace() const = 0;
  virtual size_t threads() const = 0;
  /// With null, both return to the runtime's own.
  virtual void borrowWorkspace(std::span<char> memory) {
    refuseArgument("the model runs on a GPU, so it cannot use the caller's workspace");
  }
  virtual void borrowThreads(const opweave_thread_pool *pool) {
    refuseArgument("the model runs on a GPU, so it cannot use the caller's threads");
  }
  virtual const opweave_device &device() const = 0;
};

std::unique_ptr<Executor> makeCpuExecutor(const opweave_model &model, size_t threads);
std::unique_ptr<Executor> makeGpuExecutor(const opweave_model &model, Device &gpu);

[[noreturn]] inline void reportFault(const artifact::Launch &launch) {
  refuseArgument(std::string(launch.sourceNodes) +
                 ": an index is out of range; check the inputs' values");
}

} // namespace opweave::runtime
