// The generated op classes, and the fusion op's own methods.
#include "opweave/Dialect/Weave.h"

#include "weave.op-interface-defs.inc"
#define GET_OP_CLASSES
#include "weave.op-defs.inc"

namespace opweave::weave {

mlir::LogicalResult FusionOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getInputs().getTypes()))
    return emitOpError("needs a region argument of each input's type");
  if (!llvm::isa<YieldOp>(getBody()->back()) ||
      typeOf(getRoot()).withLayout({}) != getType().withLayout({}))
    return emitOpError("must yield a value of its result's shape and element type");
  return mlir::success();
}

mlir::Operation *FusionOp::getContraction() {
  for (mlir::Operation &op : *getBody())
    if (op.hasTrait<Contraction>())
      return &op;
  return nullptr;
}

mlir::Value storageOf(mlir::Value value) {
  auto fusion = value.getDefiningOp<FusionOp>();
  return fusion && fusion.getAlias() ? storageOf(fusion.getInputs()[0]) : value;
}

} // namespace opweave::weave
