#pragma once

#include "GpuBuilder.h"

/// The two ways from a kernel in the `gpu` dialect to code that a driver takes.
namespace opweave::gpu {

/// The kernel takes `words` direct arguments.
std::unique_ptr<GpuBuilder> createSpirvBuilder(mlir::MLIRContext *context, const Target &target,
                                               const std::string &name, size_t words);
void loadSpirvDialects(mlir::MLIRContext &context);
Target::Code compileToSpirv(codegen::Kernel &kernel, const Target &target);

std::unique_ptr<GpuBuilder> createPtxBuilder(mlir::MLIRContext *context, const Target &target,
                                             const std::string &name, size_t words);
void loadPtxDialects(mlir::MLIRContext &context);
std::string compileToPtx(mlir::ModuleOp module, const Target &target, cpu::Listing listing);

inline constexpr const char *kNotLowered =
    "internal error: a kernel could not be lowered for the GPU; please report it with the model";

} // namespace opweave::gpu
