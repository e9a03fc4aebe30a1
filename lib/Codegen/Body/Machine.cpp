#include "opweave/Codegen/Llvm.h"
#include "opweave/Support/Error.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

namespace opweave::codegen {
namespace {

/// Kernels arrive tiled, unrolled and vectorized, so more would only cost compile time.
constexpr llvm::StringLiteral kPipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

} // namespace

const llvm::Target &findBackend(const llvm::Triple &triple) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
  });
  std::string error;
  if (const llvm::Target *backend = llvm::TargetRegistry::lookupTarget(triple, error))
    return *backend;
  throw Error(error);
}

Machine::Machine(const std::string &triple, const std::string &processor,
                 const std::string &features)
    : machine(findBackend(llvm::Triple(triple))
                  .createTargetMachine(llvm::Triple(triple), processor, features,
                                       llvm::TargetOptions(), llvm::Reloc::PIC_)) {}

void Machine::describeTo(llvm::Module &module) const {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
}

void Machine::optimize(llvm::Module &module) {
  describeTo(module);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPipeline));
  passes.run(module, modules);
}

void Machine::emit(llvm::Module &module, CodeForm form, llvm::raw_pwrite_stream &stream) {
  describeTo(module);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr,
                               form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile
                                                        : llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
}

} // namespace opweave::codegen
