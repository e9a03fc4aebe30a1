#pragma once

#include "Program.h"

namespace llvm {
class Module;
} // namespace llvm

namespace opweave::cpu {

/// Adds to `module` the `artifact::Descriptor`. Returns the functions that compute its sizes.
mlir::OwningOpRef<mlir::ModuleOp> emitDescriptor(llvm::Module &module, const Program &program,
                                                 const Target &target, const Weights &weights);

/// Adds the `artifact::DeviceProgram`, with the `code` of each kernel. It comes first.
void emitDeviceProgram(llvm::Module &module, const Program &program, const codegen::Device &device,
                       std::span<const codegen::Device::Code> code);

} // namespace opweave::cpu
