#include "Widening.h"

#include "opweave/Operators/Library.h"

namespace opweave {

using namespace weave;
using ops::Tensor;

Tensor widening(mlir::Operation *original, Tensor input, Tensor weights) {
  bool isConv = llvm::isa<ConvOp>(original);
  int64_t word = 4 / input.element().bytes, depthAxis = isConv ? 2 : -2;
  Dim depth = weights.size(depthAxis), missing = ceilDiv(depth, word) * word - depth;
  if (missing != 0) {
    weights = ops::padAxis(weights, depthAxis, 0, missing);
    if (!isConv || weights.size(0) == 1) {
      input = ops::padAxis(input, isConv ? 1 : -1, 0, missing);
    } else {
      Shape grouped = input.shape(), padded = input.shape();
      grouped[1] = depth;
      grouped.insert(grouped.begin() + 1, weights.size(0));
      padded[1] = weights.size(0) * (depth + missing);
      input = ops::reshape(ops::padAxis(ops::reshape(input, grouped), 2, 0, missing), padded);
    }
  }
  ops::Graph &graph = input.graph();
  mlir::Operation *copy = graph.builder.clone(*original);
  copy->setOperands({input.value(), weights.value()});
  copy->setAttr("widens", graph.builder.getUnitAttr());
  copy->getResult(0).setType(llvm::cast<TensorOp>(copy).inferType());
  return {graph, copy->getResult(0)};
}

} // namespace opweave
