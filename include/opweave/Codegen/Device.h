#pragma once

#include "opweave/Codegen/CPU.h"
#include "opweave/Runtime/DeviceProgram.h"

#include "mlir/IR/BuiltinOps.h"

#include <set>

namespace opweave::codegen {

/// One function, in a module of its own.
struct Kernel {
  std::string symbol;
  /// Such as "conv 6x16".
  std::string schedule;
  Dim taskCount;
  mlir::OwningOpRef<mlir::ModuleOp> module;

  // On a device alone.
  int64_t threads = 0, sharedBytes = 0;
  /// Counts that its 32-bit indices must hold, and that only a run can tell.
  std::vector<Dim> indexedCounts;
};

/// A GPU, as the passes and the writer of artifacts see it.
class Device : public TargetPolicy {
public:
  struct Code {
    std::string bytes;
    std::set<std::string> features;
  };

  /// MLIR cannot load dialects while threads run.
  virtual void loadDialects(mlir::MLIRContext &context) const = 0;
  virtual Kernel emitKernel(weave::FusionOp fusion, const std::string &symbol,
                            std::span<const std::string> symbols) const = 0;
  /// Both lower the kernel's module in place, and may run in parallel for different kernels.
  virtual Code compile(Kernel &kernel) const = 0;
  virtual std::string list(Kernel &kernel, cpu::Listing listing) const = 0;

  artifact::Api api = artifact::Api::Vulkan;
  std::string architecture;
  /// The kernels work with this many threads in a subgroup, or more.
  int64_t subgroupSize = 0;
  /// For estimates.
  double gflops = 0, gbytesPerSecond = 0;
};

} // namespace opweave::codegen
