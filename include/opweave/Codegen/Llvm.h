#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;
} // namespace mlir

/// From MLIR through LLVM to code. Each call is independent, so they may run in parallel.
namespace opweave::codegen {

const llvm::Target &findBackend(const llvm::Triple &triple);

/// Lowers `module` in place, with the target's own `patterns` beside the usual ones.
std::unique_ptr<llvm::Module> translateToLlvm(mlir::ModuleOp module, mlir::LLVMTypeConverter &types,
                                              mlir::RewritePatternSet patterns,
                                              llvm::LLVMContext &context);

enum class CodeForm : uint8_t { Object, Assembly };

/// LLVM's part: a few cleanups, and instruction selection.
class Machine {
public:
  Machine(const std::string &triple, const std::string &processor, const std::string &features);

  void optimize(llvm::Module &module);
  void emit(llvm::Module &module, CodeForm form, llvm::raw_pwrite_stream &stream);

private:
  void describeTo(llvm::Module &module) const;

  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace opweave::codegen
