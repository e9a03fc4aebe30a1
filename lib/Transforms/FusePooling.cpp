// A depthwise convolution adds up each line of its result as it stores it, so the sum over the
// image, as in squeeze-and-excitation, needs no pass over that result:
//   y = depthwise(x); sum(y)  ->  y, lines = depthwise(x) and the sums of its lines; sum(lines)
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;

/// The sum over all pixels that is the only reader of `argument`, or null.
ReduceOp sumOverImage(mlir::Value argument) {
  auto sum = argument.hasOneUse() ? llvm::dyn_cast<ReduceOp>(*argument.user_begin()) : nullptr;
  TensorType type = typeOf(argument);
  return sum && sum.getFunction() == Function::Add && sum.getLimits().empty() &&
                 type.getRank() > 3 && type.getShape().back() != 1 &&
                 ops::Axes(sum.getAxes()) == ops::axesFrom(2, type.getRank())
             ? sum
             : nullptr;
}

void sumLines(FusionOp producer, mlir::OpOperand &use, mlir::Value argument, ReduceOp sum) {
  mlir::OpBuilder builder(producer->getBlock(), std::next(producer->getIterator()));
  ops::Graph graph(builder, sum.getLoc());
  mlir::Operation *lines =
      ops::reduce(Function::Add, {graph, use.get()}, {-1}).value().getDefiningOp();
  FusionOp kernel = createFusion(builder, lines);
  lines->erase();
  kernel->setDiscardableAttrs(producer->getDiscardableAttrDictionary());
  use.set(kernel.getResult(0));
  argument.setType(kernel.getType());
  mergeFusions(producer, kernel);
}

} // namespace

void fusePooling(mlir::func::FuncOp graph) {
  // Only a kernel without a contraction has a sum of an argument, and none of those is erased.
  for (FusionOp reader : llvm::filter_to_vector(graph.getOps<FusionOp>(),
                                                [](FusionOp op) { return !op.getContraction(); }))
    for (auto [use, argument] :
         llvm::zip(reader->getOpOperands(), reader.getBody()->getArguments())) {
      auto producer = use.get().getDefiningOp<FusionOp>();
      mlir::Operation *conv = producer ? producer.getContraction() : nullptr;
      ReduceOp sum = sumOverImage(argument);
      if (sum && conv && isDepthwise(conv) && producer.getOps<ReduceOp>().empty() &&
          shapeOf(argument) == shapeOf(conv->getResult(0)))
        sumLines(producer, use, argument, sum);
    }
}

} // namespace opweave
