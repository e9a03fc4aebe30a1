// Keeps a value in float32 where its quantized form is only ever turned back:
//   float(quantize(x) - zero)  ->  round(clamp(x))
#include "Quantized.h"
#include "Utilities.h"
#include "opweave/Transforms/NarrowProducts.h"

namespace opweave {

using namespace weave;

void skipRoundTrips(mlir::func::FuncOp graph) {
  for (mlir::Operation *op : snapshot(graph)) {
    ElementwiseOp cast =
        llvm::isa<ElementwiseOp>(op) ? applying(Function::Cast, op->getResult(0)) : nullptr;
    if (!cast || cast.getType().getElement() != kFloat32 || !cast.getInputs()[0].hasOneUse())
      continue;
    std::optional<Dequantized> centered = Dequantized::of(cast.getInputs()[0]);
    if (!centered || !centered->stored.hasOneUse() || !centered->stored.user_begin()->hasOneUse())
      continue;
    if (std::optional<Quantized> quantized = Quantized::of(centered->stored);
        quantized && scalarOf(centered->zero) == quantized->zero) {
      mlir::OpBuilder builder(op);
      ops::Graph at(builder, centered->stored.getLoc());
      cast.replaceAllUsesWith(ops::roundToEven({at, quantized->clamped}).value());
    }
  }
  eraseUnused(graph);
}

} // namespace opweave
