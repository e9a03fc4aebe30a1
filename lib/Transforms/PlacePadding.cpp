// Puts a convolution's padding where the target handles it best: inside the kernel, or in a
// pad before it.
#include "Utilities.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;

double fillOf(ConvOp conv) { return static_cast<double>(conv.getFillAttr().getInt()); }

/// conv(pad(x, fill)) -> conv(x), padded
void absorbPad(ConvOp conv) {
  auto pad = conv.getInput().getDefiningOp<PadOp>();
  std::optional<HostTensor> fill = pad ? evaluateConstant(pad.getFill()) : std::nullopt;
  if (!fill || fill->values<double>()[0] != fillOf(conv))
    return;
  Shape before = conv.getBefore(), after = conv.getAfter();
  for (auto [axis, leading, trailing] : llvm::enumerate(pad.getBefore(), pad.getAfter())) {
    if (axis < 2 ? leading != 0 || trailing != 0
                 : !isNonNegative(leading) || !isNonNegative(trailing))
      return;
    if (axis >= 2) {
      before[axis - 2] = before[axis - 2] + leading;
      after[axis - 2] = after[axis - 2] + trailing;
    }
  }
  conv.getInputMutable().assign(pad.getInput());
  conv.setBefore(before);
  conv.setAfter(after);
}

/// conv(x), padded -> conv(pad(x, fill))
void extractPad(ConvOp conv) {
  mlir::OpBuilder builder(conv);
  ops::Graph graph(builder, conv.getLoc());
  ops::Tensor input(graph, conv.getInput());
  conv.getInputMutable().assign(
      ops::padSpatial(input, conv.getBefore(), conv.getAfter(), input.like(fillOf(conv))).value());
  conv.setBefore(Shape(conv.getBefore().size()));
  conv.setAfter(conv.getBefore());
}

} // namespace

void placePadding(mlir::func::FuncOp graph, const TargetPolicy &policy) {
  for (ConvOp conv : graph.getOps<ConvOp>()) {
    absorbPad(conv);
    if (conv.isPadded() && !policy.padsInKernel(conv))
      extractPad(conv);
  }
  eraseUnused(graph);
}

} // namespace opweave
