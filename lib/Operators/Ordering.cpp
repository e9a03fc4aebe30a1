// Operators that depend on the order of elements.
#include "opweave/Operators/Selections.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// Integers in the order of `x`, with both zeros equal and NaN last.
Tensor sortKeys(Tensor x) {
  if (!x.element().isFloat())
    return x;
  ElementType type = findElementType(ElementType::Kind::Signed, x.element().bytes).value();
  Tensor bits = bitcast(x + 0, type), largest = bits.like(std::numeric_limits<double>::infinity());
  return where(isNan(x), largest, where(bits < 0, bits ^ largest, bits));
}

} // namespace

Tensor cumulative(weave::Function function, Tensor x, int64_t axis, bool reverse, bool exclusive) {
  return reshape(x.graph().create<weave::ScanOp>(x.type(), function, aroundAxis(x, axis).value(),
                                                 reverse, exclusive),
                 x.shape());
}

std::pair<Tensor, Tensor> topK(Tensor x, int64_t axis, const Dim &count, bool largest) {
  x.graph().require(x.size(axis) - count,
                    fmt::format("cannot take {} of {} elements", count.str(), x.size(axis).str()));
  Tensor keys = aroundAxis(largest ? sortKeys(x) : ~sortKeys(x), axis);
  Shape shape = x.shape();
  shape[x.axis(axis)] = count;
  weave::TensorType sorted = keys.type().withShape({keys.size(0), count, keys.size(2)});
  Tensor positions = reshape(x.graph().create<weave::SortOp>(sorted, keys.value()), shape);
  return {gatherElements(x, positions, axis), positions};
}

std::pair<Tensor, Tensor> nonZeroCoordinates(Tensor x) {
  Dim count = product(x.shape());
  Tensor isHit = reshape(cast(x, kBool), {count}), hits = cast(isHit, kInt64);
  Tensor ranks = cumulative(weave::Function::Add, hits, 0, false, false);
  Tensor found = scatterAt(broadcastTo(hits.like(0), {count}),
                           where(isHit, ranks - 1, hits.like(-1)), x.graph().iota(count), 0);
  return {take(ranks, 0, count - 1, 1), coordinatesOf(found, x.shape())};
}

} // namespace opweave::ops
