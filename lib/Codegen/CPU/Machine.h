#pragma once

#include "opweave/Codegen/CPU.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/MC/TargetRegistry.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

/// From MLIR to machine code. Each call is independent, so they may run in parallel.
namespace opweave::cpu {

const llvm::Target &findBackend(const llvm::Triple &triple);

/// Loads what `registerDialects` registered. MLIR cannot do that while threads run.
void loadDialects(mlir::MLIRContext &context);

/// Lowers `module` in place, translates it and optimizes it.
std::unique_ptr<llvm::Module> lowerToLlvm(mlir::ModuleOp module, const Target &target,
                                          llvm::LLVMContext &context);

void optimize(llvm::Module &module, const Target &target);

enum class CodeForm : uint8_t { Object, Assembly };
void emitCode(llvm::Module &module, const Target &target, CodeForm form,
              llvm::raw_pwrite_stream &stream);

/// Links a shared object that needs only libm and libgcc_s.
void link(std::span<const std::string> objects, const Target &target, const std::string &path);

} // namespace opweave::cpu
