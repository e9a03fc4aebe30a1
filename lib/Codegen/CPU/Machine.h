#pragma once

#include "opweave/Codegen/CPU.h"
#include "opweave/Codegen/Llvm.h"

/// From MLIR to machine code. Each call is independent, so they may run in parallel.
namespace opweave::cpu {

using codegen::CodeForm;

codegen::Machine machineFor(const Target &target);

/// Loads what `registerDialects` registered. MLIR cannot do that while threads run.
void loadDialects(mlir::MLIRContext &context);

/// Lowers `module` in place, translates it and optimizes it.
std::unique_ptr<llvm::Module> lowerToLlvm(mlir::ModuleOp module, const Target &target,
                                          llvm::LLVMContext &context);

/// Links a shared object that needs libm, and libgcc_s if it converts float16 in software.
void linkLibrary(std::span<const std::string> objects, const Target &target,
                 const std::string &path);
/// Joins the objects into one.
void linkObject(std::span<const std::string> objects, const std::string &path);

} // namespace opweave::cpu
