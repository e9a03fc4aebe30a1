// The generated op classes, and the fusion op's own methods.
#include "opweave/Dialect/Weave.h"

#include "weave.op-interface-defs.inc"
#define GET_OP_CLASSES
#include "weave.op-defs.inc"

namespace opweave::weave {

mlir::LogicalResult FusionOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getInputs().getTypes()))
    return emitOpError("needs a region argument of each input's type");
  auto fits = [](mlir::Value root, mlir::Value result) {
    return typeOf(root).withLayout({}) == typeOf(result).withLayout({});
  };
  if (!llvm::isa<YieldOp>(getBody()->back()) || getResults().empty() ||
      !llvm::equal(getRoots(), getResults(), fits))
    return emitOpError("must yield a value of each result's shape and element type");
  if (getOffsets() && getOffsets()->size() != getNumResults())
    return emitOpError("needs an offset for each result");
  return mlir::success();
}

mlir::Operation *FusionOp::getContraction() {
  for (mlir::Operation &op : llvm::reverse(*getBody()))
    if (op.hasTrait<Contraction>())
      return &op;
  return nullptr;
}

mlir::Value storageOf(mlir::Value value) {
  auto fusion = value.getDefiningOp<FusionOp>();
  return fusion && fusion.getAlias() ? storageOf(fusion.getInputs()[0]) : value;
}

} // namespace opweave::weave
