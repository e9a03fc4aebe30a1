#include "Utilities.h"

#include "mlir/IR/IRMapping.h"

namespace opweave {

bool isOutput(mlir::Value value) {
  return llvm::any_of(value.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>);
}

weave::FusionOp createFusion(mlir::OpBuilder &builder, llvm::ArrayRef<mlir::Operation *> ops) {
  llvm::SmallPtrSet<mlir::Operation *, 16> members(llvm::from_range, ops);
  llvm::SetVector<mlir::Value> inputs;
  llvm::SmallVector<mlir::Location> sources;
  for (mlir::Operation *op : ops) {
    if (op->getNumOperands() > 0 && (op == ops.back() || !llvm::isa<weave::BroadcastOp>(op)))
      sources.push_back(op->getLoc());
    for (mlir::Value operand : op->getOperands())
      if (!members.contains(operand.getDefiningOp()))
        inputs.insert(operand);
  }
  mlir::Value root = ops.back()->getResult(0);
  auto fusion = weave::FusionOp::create(builder, builder.getFusedLoc(sources), root.getType(),
                                        inputs.getArrayRef(), weave::DimsAttr(), false);
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block *body = builder.createBlock(&fusion.getRegion());
  mlir::IRMapping mapping;
  for (mlir::Value input : inputs)
    mapping.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (mlir::Operation *op : ops)
    builder.clone(*op, mapping);
  weave::YieldOp::create(builder, root.getLoc(), mapping.lookup(root));
  return fusion;
}

} // namespace opweave
