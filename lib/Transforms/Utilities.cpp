#include "Utilities.h"

#include "mlir/IR/IRMapping.h"

namespace opweave {

using namespace weave;

bool isOutput(mlir::Value value) {
  return llvm::any_of(value.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>);
}

mlir::Value beforeBroadcast(mlir::Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getInput() : value;
}

void Descendants::visit(mlir::Operation *op) {
  if (op->hasTrait<Contraction>() ||
      (llvm::isa<ElementwiseOp>(op) &&
       llvm::any_of(op->getOperands(), [&](mlir::Value operand) { return contains(operand); })))
    values.insert(op->getResult(0));
}

FusionOp createFusion(mlir::OpBuilder &builder, llvm::ArrayRef<mlir::Operation *> ops,
                      mlir::ValueRange roots) {
  if (roots.empty())
    roots = ops.back()->getResults();
  llvm::SmallPtrSet<mlir::Operation *, 16> members(llvm::from_range, ops);
  llvm::SetVector<mlir::Value> inputs;
  llvm::SmallVector<mlir::Location> sources;
  for (mlir::Operation *op : ops) {
    if (op->getNumOperands() > 0 && (op == ops.back() || !llvm::isa<BroadcastOp>(op)))
      sources.push_back(op->getLoc());
    for (mlir::Value operand : op->getOperands())
      if (!members.contains(operand.getDefiningOp()))
        inputs.insert(operand);
  }
  auto fusion = FusionOp::create(builder, builder.getFusedLoc(sources), roots.getTypes(),
                                 inputs.getArrayRef(), DimsAttr(), false);
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block *body = builder.createBlock(&fusion.getRegion());
  mlir::IRMapping mapping;
  for (mlir::Value input : inputs)
    mapping.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (mlir::Operation *op : ops)
    builder.clone(*op, mapping);
  YieldOp::create(builder, roots[0].getLoc(), llvm::map_to_vector(roots, [&](mlir::Value root) {
                    return mapping.lookup(root);
                  }));
  return fusion;
}

namespace {

/// Where the two can become one, after any constants in the way are moved. Null if nowhere.
mlir::Operation *placeToMerge(FusionOp producer, FusionOp reader) {
  if (llvm::none_of(producer->getUsers(),
                    [&](mlir::Operation *user) { return user->isBeforeInBlock(reader); }))
    return reader;
  llvm::SmallVector<mlir::Operation *> late;
  for (mlir::Value input : reader.getInputs())
    if (mlir::Operation *op = input.getDefiningOp(); op && producer->isBeforeInBlock(op))
      late.push_back(op);
  if (!llvm::all_of(late, llvm::IsaPred<ConstantOp>))
    return nullptr;
  for (mlir::Operation *constant : late)
    constant->moveBefore(producer);
  return producer;
}

} // namespace

FusionOp mergeFusions(FusionOp producer, FusionOp reader) {
  mlir::Operation *place = placeToMerge(producer, reader);
  if (!place)
    return nullptr;
  mlir::OpBuilder builder(place);
  mlir::IRMapping mapping;
  std::vector<mlir::Operation *> ops;
  for (FusionOp fusion : {producer, reader}) {
    for (auto [argument, input] : llvm::zip(fusion.getBody()->getArguments(), fusion.getInputs()))
      mapping.map(argument, mapping.lookupOrDefault(input));
    for (mlir::Operation &op : fusion.getBody()->without_terminator())
      ops.push_back(builder.clone(op, mapping));
    for (auto [result, root] : llvm::zip(fusion.getResults(), fusion.getRoots()))
      mapping.map(result, mapping.lookup(root));
  }
  llvm::SmallVector<mlir::Value> results(reader.getResults());
  for (mlir::Value result : producer.getResults())
    if (llvm::any_of(result.getUsers(), [&](mlir::Operation *user) { return user != reader; }))
      results.push_back(result);
  FusionOp merged = createFusion(
      builder, ops,
      llvm::map_to_vector(results, [&](mlir::Value result) { return mapping.lookup(result); }));
  merged->setDiscardableAttrs(reader->getDiscardableAttrDictionary());
  for (auto [result, replacement] : llvm::zip(results, merged.getResults()))
    result.replaceAllUsesWith(replacement);
  for (mlir::Operation *op : llvm::reverse(ops))
    op->erase();
  reader.erase();
  producer.erase();
  return merged;
}

void eraseUnusedIn(FusionOp fusion) {
  auto ops = llvm::make_pointer_range(llvm::reverse(fusion.getBody()->without_terminator()));
  for (mlir::Operation *op : llvm::to_vector(ops))
    if (op->use_empty())
      op->erase();
}

void explainBoundary(FusionOp fusion, llvm::StringRef reason) {
  fusion->setAttr(kBoundary, mlir::StringAttr::get(fusion.getContext(), reason));
}

} // namespace opweave
