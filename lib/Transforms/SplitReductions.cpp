// A kernel shares out rows, so a few very long rows would leave most threads idle. Such a reduction
// becomes two:
//   reduce(x)  ->  reduce(reduce(x in parts, within each part), over the parts)
#include "Utilities.h"
#include "opweave/Dialect/Functions.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

constexpr int64_t kFewRows = 128, kLongRow = 1 << 18, kPartLength = 1 << 14;

/// Splits `axis` into parts, on an axis of their own before it, of `length` each.
Tensor inParts(Tensor x, int64_t axis, int64_t length, Function function) {
  Shape before(x.rank()), after = before, shape = x.shape();
  Dim parts = ceilDiv(shape[axis], length);
  after[axis] = parts * length - shape[axis];
  if (after != before)
    x = ops::pad(x, before, after, x.graph().constant(identityOf(function, x.element())));
  shape[axis] = length;
  shape.insert(shape.begin() + axis, parts);
  return ops::reshape(x, shape);
}

void split(ReduceOp op) {
  const Shape &result = op.getType().getShape();
  ops::Axes axes = op.getAxes();
  Shape sizes = permute(shapeOf(op.getInput()), axes);
  if (!op.getLimits().empty() || !isConstant(sizes) || product(sizes).constant() < kLongRow ||
      estimate(product(result)) >= kFewRows)
    return;
  // A part takes whole axes from the innermost, and then a stretch of the next.
  int64_t length = kPartLength;
  size_t cut = axes.size() - 1;
  for (; sizes[cut].constant() < length; --cut)
    length = ceilDiv(length, sizes[cut]).constant();
  ops::Axes within;
  for (int64_t axis : std::span(axes).subspan(cut))
    within.push_back(axis + 1);

  mlir::OpBuilder builder(op);
  ops::Graph graph(builder, op.getLoc());
  Tensor x = inParts({graph, op.getInput()}, axes[cut], length, op.getFunction());
  axes.resize(cut + 1);
  Tensor total = ops::reduce(op.getFunction(), ops::reduce(op.getFunction(), x, within), axes);
  op.replaceAllUsesWith(ops::reshape(total, result).value());
}

} // namespace

void splitReductions(mlir::func::FuncOp graph) {
  for (ReduceOp op : llvm::to_vector(graph.getOps<ReduceOp>()))
    split(op);
  eraseUnused(graph);
}

} // namespace opweave
