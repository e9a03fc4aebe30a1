#include "Machine.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

namespace opweave::cpu {
namespace {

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

void registerDialects(mlir::DialectRegistry &registry) {
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
}

void loadDialects(mlir::MLIRContext &context) {
  context
      .loadDialect<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect, mlir::LLVM::LLVMDialect,
                   mlir::math::MathDialect, mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
}

codegen::Machine machineFor(const Target &target) {
  std::string features;
  for (const std::string &feature : target.features)
    features += "+" + feature + ",";
  // Where a CPU of that age lacks this prefetch, it does nothing.
  if (target.has("avx2"))
    features += "+prfchw";
  return {target.triple, llvm::Triple(target.triple).isX86() ? "x86-64" : "generic", features};
}

std::unique_ptr<llvm::Module> lowerToLlvm(mlir::ModuleOp module, const Target &target,
                                          llvm::LLVMContext &context) {
  mlir::LLVMTypeConverter types(module.getContext());
  mlir::RewritePatternSet patterns(module.getContext());
  // Only for what LLVM has no intrinsic for, such as erf.
  mlir::populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
  std::unique_ptr<llvm::Module> translated =
      codegen::translateToLlvm(module, types, std::move(patterns), context);
  for (llvm::Function &function : *translated) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr(llvm::Attribute::NoUnwind);
    function.addFnAttr("tune-cpu", target.name);
    function.addFnAttr("prefer-vector-width", std::to_string(target.vectorBytes * 8));
    function.addFnAttr("min-legal-vector-width", std::to_string(target.vectorBytes * 8));
  }
  machineFor(target).optimize(*translated);
  if (target.has("avx512f"))
    llvm::for_each(*translated, hideMasksOfIntegerStores);
  return translated;
}

} // namespace opweave::cpu
