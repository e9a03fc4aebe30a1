#include "opweave/Codegen/Llvm.h"
#include "opweave/Support/Error.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

namespace opweave::codegen {

std::unique_ptr<llvm::Module> translateToLlvm(mlir::ModuleOp module, mlir::LLVMTypeConverter &types,
                                              mlir::RewritePatternSet patterns,
                                              llvm::LLVMContext &context) {
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
  mlir::populateMathToLLVMConversionPatterns(types, patterns);
  mlir::populateFuncToLLVMConversionPatterns(types, patterns);
  mlir::populateVectorToLLVMConversionPatterns(types, patterns);
  mlir::ub::populateUBToLLVMConversionPatterns(types, patterns);
  mlir::LLVMConversionTarget legal(*module.getContext());
  legal.addLegalOp<mlir::ModuleOp>();
  legal.addLegalDialect("nvvm");
  std::unique_ptr<llvm::Module> translated;
  if (succeeded(mlir::verify(module)) &&
      succeeded(mlir::applyFullConversion(module, legal, std::move(patterns))))
    translated = mlir::translateModuleToLLVMIR(module, context);
  if (!translated)
    fail("internal error: a kernel could not be lowered to LLVM; please report it with the model");
  return translated;
}

} // namespace opweave::codegen
