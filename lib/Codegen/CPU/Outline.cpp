#include "Outline.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/RegionUtils.h"

namespace opweave::cpu {
namespace {

using namespace mlir::LLVM;
using mlir::Value;

/// Gives `region` its own constants, and the variables that nothing else uses.
void pullInto(mlir::Region &region, Value value) {
  mlir::Operation *op = value.getDefiningOp();
  auto isInside = [&](mlir::Operation *user) { return region.isAncestor(user->getParentRegion()); };
  if (!op || !(op->hasTrait<mlir::OpTrait::ConstantLike>() ||
               (llvm::isa<AllocaOp>(op) && llvm::all_of(op->getUsers(), isInside))))
    return;
  mlir::Operation *copy = mlir::OpBuilder::atBlockBegin(&region.front()).clone(*op);
  mlir::replaceAllUsesInRegionWith(value, copy->getResult(0), region);
  for (Value operand : copy->getOperands())
    pullInto(region, operand);
}

llvm::SetVector<Value> capturedBy(mlir::Region &region) {
  llvm::SetVector<Value> values;
  mlir::getUsedValuesDefinedAbove(region, values);
  return values;
}

} // namespace

void emitOutlined(CpuBuilder &b, const std::string &name, llvm::function_ref<void()> body) {
  // A branch that is always taken holds all that `body` emits.
  b.whenTrue(b.integer(b.getI1Type(), 1), body);
  mlir::Operation *branch = &*std::prev(b.getInsertionPoint());
  mlir::Region &region = branch->getRegion(0);
  for (Value value : capturedBy(region))
    pullInto(region, value);
  llvm::SmallVector<Value> arguments = capturedBy(region).takeVector();
  for (Value value : arguments)
    mlir::replaceAllUsesInRegionWith(value, region.addArgument(value.getType(), b.getLoc()),
                                     region);

  mlir::ImplicitLocOpBuilder outside(b.getLoc(), branch->getParentOfType<LLVMFuncOp>());
  auto type = LLVMFunctionType::get(LLVMVoidType::get(b.getContext()),
                                    llvm::to_vector(region.getArgumentTypes()));
  auto function = LLVMFuncOp::create(outside, name, type, Linkage::Internal);
  function.getBody().takeBody(region);
  function.front().back().erase();
  outside.setInsertionPointToEnd(&function.front());
  ReturnOp::create(outside, mlir::ValueRange());
  branch->erase();
  CallOp::create(b, function, arguments);
}

} // namespace opweave::cpu
