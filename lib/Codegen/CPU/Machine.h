#pragma once

#include "opweave/Codegen/CPU.h"
#include "opweave/Codegen/Llvm.h"

#include "llvm/ADT/SmallString.h"

/// From MLIR to machine code. Each call is independent, so they may run in parallel.
namespace opweave::cpu {

using codegen::CodeForm;

codegen::Machine machineFor(const Target &target);

/// Loads what `registerDialects` registered. MLIR cannot do that while threads run.
void loadDialects(mlir::MLIRContext &context);

/// Lowers `module` in place, translates it and optimizes it.
std::unique_ptr<llvm::Module> lowerToLlvm(mlir::ModuleOp module, const Target &target,
                                          llvm::LLVMContext &context);

/// The contents of an object file.
using Object = llvm::SmallString<0>;
Object emitObject(llvm::Module &module, const Target &target);

/// Links a shared object that needs libm, and libgcc_s if it converts float16 in software.
/// `weights` names an object file, which comes first.
void linkLibrary(const std::string &weights, std::span<const Object> objects, const Target &target,
                 const std::string &path);
/// Joins the same into one object.
void linkObject(const std::string &weights, std::span<const Object> objects,
                const std::string &path);

} // namespace opweave::cpu
