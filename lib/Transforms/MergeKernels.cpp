// Four passes that each merge a kernel into a neighbour with a contraction.
#include "Quantized.h"
#include "Utilities.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave {
namespace {

using namespace weave;

using Rule = llvm::function_ref<bool(FusionOp producer, FusionOp reader, mlir::Value argument)>;

/// Merges each kernel with the latest of its producers for which `rule` holds.
void mergeWhere(mlir::func::FuncOp graph, Rule rule) {
  for (FusionOp reader : llvm::to_vector(graph.getOps<FusionOp>())) {
    FusionOp latest;
    for (auto [input, argument] : llvm::zip(reader.getInputs(), reader.getBody()->getArguments()))
      if (auto producer = input.getDefiningOp<FusionOp>();
          producer && (!latest || latest->isBeforeInBlock(producer)) &&
          producer.getBody()->getOperations().size() + reader.getBody()->getOperations().size() <=
              kMaxKernelOps &&
          rule(producer, reader, argument))
        latest = producer;
    if (latest)
      mergeFusions(latest, reader);
  }
}

/// Whether `fusion` computes each element on its own, and may do so inside another kernel.
bool isMap(FusionOp fusion) {
  return llvm::none_of(*fusion.getBody(), [](mlir::Operation &op) {
    return op.hasTrait<Contraction>() || op.hasTrait<Sequential>() || llvm::isa<ReduceOp>(op);
  });
}

bool hasPlainEpilogue(FusionOp fusion) {
  mlir::Operation *contraction = fusion.getContraction();
  return contraction && llvm::all_of(fusion.getResults(), [&](mlir::Value result) {
           return shapeOf(result) == shapeOf(contraction->getResult(0));
         });
}

bool hasOneReader(FusionOp fusion) { return fusion.getNumResults() == 1 && fusion->hasOneUse(); }

/// Whether `value` is only ever needed at the index of the kernel's result.
bool isReadInStep(mlir::Value value, llvm::DenseSet<mlir::Value> &seen) {
  return !seen.insert(value).second || llvm::all_of(value.getUsers(), [&](mlir::Operation *user) {
    return llvm::isa<YieldOp>(user) ||
           (llvm::isa<ElementwiseOp>(user) && isReadInStep(user->getResult(0), seen));
  });
}

/// Whether `argument`, at most viewed or dequantized, is the input of the contraction and nothing
/// else.
bool isOnlyInputOf(mlir::Operation *contraction, mlir::Value argument) {
  if (!contraction || !argument.hasOneUse())
    return false;
  mlir::OpOperand &use = *argument.use_begin();
  return isView(use.getOwner()) || isDequantizing(use.getOwner())
             ? isOnlyInputOf(contraction, use.getOwner()->getResult(0))
             : &use == &contraction->getOpOperand(0);
}

/// Whether no view lies between `argument` and the input of `conv`.
bool isReadPlainly(ConvOp conv, mlir::Value argument) {
  mlir::Value value = conv.getInput();
  while (isDequantizing(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value == argument;
}

bool stages(FusionOp producer, FusionOp reader, mlir::Value argument, const TargetPolicy &policy) {
  if (!hasOneReader(producer) || feederOf(reader) ||
      !isOnlyInputOf(reader.getContraction(), argument) ||
      CodedWeights::of(reader.getContraction()))
    return false;
  explainBoundary(producer, "Computing it inside the contraction that reads it would not pay.");
  return policy.paysToStage(producer, reader);
}

} // namespace

/// y = conv(x); z = f(y)  ->  y, z = conv(x) with f in its epilogue
void fuseOutputs(mlir::func::FuncOp graph) {
  mergeWhere(graph, [](FusionOp producer, FusionOp reader, mlir::Value) {
    llvm::DenseSet<mlir::Value> seen;
    return hasPlainEpilogue(producer) && isMap(reader) &&
           llvm::all_of(reader->getOpOperands(), [&](mlir::OpOperand &input) {
             return input.get().getDefiningOp() != producer ||
                    isReadInStep(reader.getBody()->getArgument(input.getOperandNumber()), seen);
           });
  });
}

/// shuffle(concat(y, conv(x)))  ->  a convolution that stores y and its own channels in turn
void fuseShuffles(mlir::func::FuncOp graph) {
  mergeWhere(graph, [](FusionOp producer, FusionOp reader, mlir::Value argument) {
    if (!hasPlainEpilogue(producer) || !hasOneReader(producer) || !isMap(reader) ||
        !argument.hasOneUse() || !isConstant(std::span(shapeOf(argument)).subspan(1, 1)))
      return false;
    Index index = VariableSource().next(shapeOf(argument));
    const Dim &channel = index[channelAxisOf(producer.getContraction())];
    std::vector<Store> stores = storesOfPieces(reader.getRoot(), shapeOf(argument), index);
    if (stores.size() != 2 || (stores[0].value != argument && stores[1].value != argument))
      return false;
    // The two must lie side by side along one axis, and a lane must be two steps of that axis.
    for (auto [first, second] : llvm::zip(stores[0].index, stores[1].index))
      if (first.uses(channel) ? first.strideAlong(channel) != Dim(2) || second != first + 1
                              : second != first)
        return false;
    return true;
  });
}

/// depthwise(pointwise(x))  ->  one kernel, with the value between them in the cache
void fuseDepthwise(mlir::func::FuncOp graph, const TargetPolicy &policy) {
  mergeWhere(graph, [&](FusionOp producer, FusionOp reader, mlir::Value argument) {
    auto depthwise = llvm::dyn_cast_if_present<ConvOp>(reader.getContraction());
    auto feeder = llvm::dyn_cast_if_present<ConvOp>(producer.getContraction());
    return depthwise && depthwise.isDepthwise() && isReadPlainly(depthwise, argument) && feeder &&
           shapeOf(feeder.getWeights())[0] == 1 && hasPlainEpilogue(producer) &&
           !hasStagedInput(feeder) && stages(producer, reader, argument, policy);
  });
}

/// conv(f(x))  ->  one kernel, which computes f for a few rows at a time
void fusePrologues(mlir::func::FuncOp graph, const TargetPolicy &policy) {
  mergeWhere(graph, [&](FusionOp producer, FusionOp reader, mlir::Value argument) {
    // Views alone would not be staged, and have a kernel only if the reader cannot follow them.
    return isMap(producer) && producer.getOps<ReorderOp>().empty() &&
           !llvm::all_of(producer.getBody()->without_terminator(),
                         [](mlir::Operation &op) { return isView(&op); }) &&
           stages(producer, reader, argument, policy);
  });
}

} // namespace opweave
