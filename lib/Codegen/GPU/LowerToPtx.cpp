#include "Backends.h"
#include "opweave/Codegen/GPU.h"
#include "opweave/Codegen/Llvm.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/IR/Module.h"

namespace opweave::gpu {

void registerDialects(mlir::DialectRegistry &registry) {
  mlir::registerNVVMDialectTranslation(registry);
}

void loadPtxDialects(mlir::MLIRContext &context) { context.loadDialect<mlir::NVVM::NVVMDialect>(); }

std::string compileToPtx(mlir::ModuleOp module, const Target &target, cpu::Listing listing) {
  mlir::LowerToLLVMOptions options(module.getContext());
  options.overrideIndexBitwidth(32);
  mlir::LLVMTypeConverter types(module.getContext(), options);
  mlir::RewritePatternSet patterns(module.getContext());
  // Its patterns for arithmetic call NVIDIA's math library, which is not at hand.
  mlir::populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/0);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      codegen::translateToLlvm(module, types, std::move(patterns), context);

  // PTX 7.8 is the first that knows sm_90, and any driver from CUDA 11.8 on reads it.
  codegen::Machine machine("nvptx64-nvidia-cuda", target.architecture, "+ptx78");
  machine.optimize(*translated);
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  if (listing == cpu::Listing::Llvm)
    stream << *translated;
  else
    machine.emit(*translated, codegen::CodeForm::Assembly, stream);
  return std::string(text);
}

} // namespace opweave::gpu
