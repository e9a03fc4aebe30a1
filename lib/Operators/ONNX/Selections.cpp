#include "opweave/Operators/Selections.h"
#include "Structure.h"

namespace opweave::ops {
namespace {

/// With no axis, these operators work on all elements in a row.
std::pair<Tensor, int64_t> alongAxisOrFlat(const Node &n) {
  if (n.has("axis"))
    return {n[0], n[0].axis(n.integer("axis"))};
  return {reshape(n[0], {product(n[0].shape())}), 0};
}

Tensor compress(const Node &n) {
  auto [x, axis] = alongAxisOrFlat(n);
  if (n[1].rank() != 1)
    fail("its condition must be a vector");
  return gatherAt(x, nonZeroPositions(take(n[1], 0, 0, min(n[1].size(0), x.size(axis)))), axis);
}

Tensor nonZero(const Node &n) {
  Tensor x = n[0].rank() == 0 ? unsqueeze(n[0], {0}) : n[0];
  return transposeMatrices(coordinatesOf(nonZeroPositions(x), x.shape()));
}

Results unique(const Node &n) {
  auto [x, axis] = alongAxisOrFlat(n);
  Tensor rows = flatten(moveAxis(x, axis, 0), 1);
  Distinct found =
      distinctRows(rows.element().isBool() ? cast(rows, kUInt8) : rows, n.flag("sorted"));
  return Tensors{gatherAt(x, found.firsts, axis), found.firsts, found.groups, found.counts};
}

Tensor nonMaxSuppression(const Node &n) {
  Tensor scores = n[1];
  if (scores.rank() != 3)
    fail("its scores must have rank 3");
  Tensor given = conform(n[0], {scores.size(0), scores.size(2), 4});
  auto column = [&](int64_t i) { return squeeze(take(given, 2, i, 1), {2}); };
  auto span = [&](int64_t i) {
    Tensor a = column(i), b = column(i + 2);
    return n.flag("center_point_box") ? std::pair(a - b / 2, a + b / 2)
                                      : std::pair(minimum(a, b), maximum(a, b));
  };
  auto scalar = [&](size_t i) {
    return n.hasInput(i) ? Optional(reshape(n[i], {})) : std::nullopt;
  };
  auto [top, bottom] = span(0);
  auto [left, right] = span(1);
  return suppressOverlaps({top, left, bottom, right}, scores, scalar(2).value_or(n.graph().size(0)),
                          scalar(3).value_or(scores.like(0)), scalar(4));
}

} // namespace

AdapterTable onnxSelections() {
  return {{"Compress", compress},
          {"NonMaxSuppression", nonMaxSuppression},
          {"NonZero", nonZero},
          {"Unique", unique}};
}

} // namespace opweave::ops
