#include "opweave/Interpreter/Folding.h"

#include "opweave/Dialect/KernelForms.h"
#include "opweave/Support/Limits.h"

namespace opweave {

using namespace weave;

bool isWithinFoldingLimits(mlir::Operation *op, int64_t sourceBytes) {
  TensorType type = typeOf(op->getResult(0));
  if (!llvm::isa<ConstantOp, ReorderOp>(op) &&
      type.getByteCount().constant() > limits::foldedBytes(sourceBytes))
    return false;
  if (!op->hasTrait<Contraction>())
    return true;
  std::span<const Dim> weights = shapeOf(op->getOperand(1));
  Dim depth = llvm::isa<ConvOp>(op) ? product(weights.subspan(2)) : weights[weights.size() - 2];
  return product(type.getShape()).constant() <=
         limits::foldedProducts(sourceBytes) / std::max<int64_t>(depth.constant(), 1);
}

} // namespace opweave
