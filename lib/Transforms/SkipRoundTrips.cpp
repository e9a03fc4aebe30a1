// Within a kernel, keeps a value in float32 that is quantized and turned back:
//   float(quantize(x) - zero)  ->  round(clamp(x))
#include "Quantized.h"
#include "Utilities.h"
#include "opweave/Transforms/NarrowProducts.h"

namespace opweave {
namespace {

using namespace weave;

bool skipRoundTrip(ElementwiseOp cast) {
  if (cast.getFunction() != Function::Cast || cast.getType().getElement() != kFloat32)
    return false;
  std::optional<Dequantized> centered = Dequantized::of(cast.getInputs()[0]);
  std::optional<Quantized> quantized = centered ? Quantized::of(centered->stored) : std::nullopt;
  if (!quantized || scalarOf(centered->zero) != quantized->zero)
    return false;
  mlir::OpBuilder builder(cast);
  ops::Graph graph(builder, cast.getLoc());
  cast.replaceAllUsesWith(ops::roundToEven({graph, quantized->clamped}).value());
  return true;
}

} // namespace

void skipRoundTrips(mlir::func::FuncOp graph) {
  for (FusionOp fusion : graph.getOps<FusionOp>())
    if (llvm::count_if(fusion.getOps<ElementwiseOp>(), skipRoundTrip) > 0)
      eraseUnusedIn(fusion);
}

} // namespace opweave
