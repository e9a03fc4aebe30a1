#pragma once

#include "Program.h"

namespace llvm {
class Module;
} // namespace llvm

namespace opweave::cpu {

inline constexpr const char *kComputeSizesSymbol = "compute_sizes";

/// Adds to `module` the `artifact::Descriptor`, the version note, and the file of the weights.
void emitDescriptor(llvm::Module &module, const Program &program, const Target &target,
                    SizeTable &sizes, const Weights &weights, const std::string &weightsPath);

/// Adds the `artifact::DeviceProgram`, with the `code` of each kernel.
void emitDeviceProgram(llvm::Module &module, const Program &program, const codegen::Device &device,
                       std::span<const codegen::Device::Code> code);

} // namespace opweave::cpu
