// LLVM's part: a few cleanups, and instruction selection.
#include "Machine.h"
#include "opweave/Support/Error.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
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

/// LLVM 22 turns AVX-512's truncating store, under a constant mask of one lane, into a store of the
/// whole wide element. That overwrites its neighbours, so such masks must not look constant.
void hideMasksOfIntegerStores(llvm::Function &function) {
  constexpr unsigned kMaskOperand = 2;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *store = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (!store || store->getIntrinsicID() != llvm::Intrinsic::masked_store ||
        !store->getArgOperand(0)->getType()->isIntOrIntVectorTy() ||
        !llvm::isa<llvm::Constant>(store->getArgOperand(kMaskOperand)))
      continue;
    llvm::IRBuilder builder(store);
    llvm::Value *mask = store->getArgOperand(kMaskOperand);
    llvm::Type *word = builder.getInt64Ty();
    llvm::Type *bits = builder.getIntNTy(mask->getType()->getPrimitiveSizeInBits());
    auto *identity =
        llvm::InlineAsm::get(llvm::FunctionType::get(word, {word}, false), "", "=r,0", false);
    llvm::Value *hidden =
        builder.CreateCall(identity, builder.CreateZExt(builder.CreateBitCast(mask, bits), word));
    store->setArgOperand(kMaskOperand,
                         builder.CreateBitCast(builder.CreateTrunc(hidden, bits), mask->getType()));
  }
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
  if (llvm::is_contained(target.features, "avx512f"))
    llvm::for_each(module, hideMasksOfIntegerStores);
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
