#pragma once

#include "opweave/Codegen/CPU.h"

namespace opweave::gpu {

struct Options {
  /// "vulkan" or "cuda".
  std::string api;
  /// Empty for the one that runs on the most devices.
  std::string architecture;
  /// Of the factors in products: "f32", or on CUDA's tensor cores "tf32", "f16" or "bf16".
  std::string precision = "f32";
};

/// `host` with a GPU, which runs all the kernels.
cpu::Target attach(cpu::Target host, const Options &options);

/// Registers what its kernels are translated with.
void registerDialects(mlir::DialectRegistry &registry);

} // namespace opweave::gpu
