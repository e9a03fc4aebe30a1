// LLVM's part: a few cleanups, and instruction selection.
#include "Machine.h"
#include "opweave/Support/Error.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

namespace opweave::cpu {
namespace {

/// Kernels arrive tiled, unrolled and vectorized, so more would only cost compile time.
constexpr llvm::StringLiteral kPipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target) {
  llvm::Triple triple(target.triple);
  std::string features;
  for (const std::string &feature : target.features)
    features += "+" + feature + ",";
  llvm::TargetOptions options;
  return std::unique_ptr<llvm::TargetMachine>(findBackend(triple).createTargetMachine(
      triple, triple.isX86() ? "x86-64" : "generic", features, options, llvm::Reloc::PIC_));
}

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

void optimize(llvm::Module &module, const Target &target) {
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr(llvm::Attribute::NoUnwind);
    function.addFnAttr("tune-cpu", target.name);
    function.addFnAttr("prefer-vector-width", std::to_string(target.vectorBytes * 8));
    function.addFnAttr("min-legal-vector-width", std::to_string(target.vectorBytes * 8));
  }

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

void emitCode(llvm::Module &module, const Target &target, CodeForm form,
              llvm::raw_pwrite_stream &stream) {
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr,
                               form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile
                                                        : llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
}

} // namespace opweave::cpu
