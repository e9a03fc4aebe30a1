#include "Tables.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Lookups.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Operators/Selections.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// The entry of `values` that input `axesAt` assigns to `axis`, as a scalar.
Tensor entryFor(const Node &n, size_t axesAt, int64_t axis, Tensor values, const Dim &otherwise) {
  Tensor axes = n.hasInput(axesAt) ? cast(n[axesAt], kInt64) : n.graph().iota(values.size(0));
  Tensor isChosen =
      equal(axes, axes.likeSize(axis)) | equal(axes, axes.likeSize(axis - n[0].rank()));
  Tensor entry =
      sum(where(isChosen, conform(cast(values, kInt64), axes.shape()), axes.like(0)), {0});
  return reshape(where(0 < sum(cast(isChosen, kInt64), {0}), entry, axes.likeSize(otherwise)), {});
}

/// The axes that input `axesAt` can name.
Axes possibleAxes(const Node &n, size_t axesAt, const Dim &count) {
  Axes axes = identityOrder(n[0].rank());
  if (!n.hasInput(axesAt) && isNonNegative(count - n[0].rank() - 1))
    fail("it has {} entries for {} axes", count.str(), n[0].rank());
  if (!n.hasInput(axesAt))
    return count.isConstant() ? identityOrder(count.constant()) : axes;
  if (n.isConstant(axesAt))
    return n.integers(axesAt);
  Tensor given = cast(n[axesAt], kInt64), rank = given.likeSize(n[0].rank());
  requireTrue(equal(sum(cast((given < -rank) | (rank <= given), kInt64), {0}), 0),
              "an axis is out of range");
  return axes;
}

Tensor sliceByData(const Node &n) {
  Tensor x = n[0];
  for (int64_t axis : possibleAxes(n, 3, n[1].size(0))) {
    axis = x.axis(axis);
    x = slice(x, axis, entryFor(n, 3, axis, n[1], 0), entryFor(n, 3, axis, n[2], x.size(axis)),
              n.hasInput(4) ? entryFor(n, 3, axis, n[4], 1) : n.graph().size(1));
  }
  return x;
}

Tensor sliceAxes(const Node &n) {
  for (size_t i = 1; i < n.operands.size(); ++i)
    if (n.hasInput(i) && (i < 3 ? !evaluateSizes(n[i].value()) : !n.isConstant(i)))
      return sliceByData(n);
  Shape starts = sizesFromAttributeOrInput(n, "starts", 1);
  Shape ends = sizesFromAttributeOrInput(n, "ends", 2);
  Axes axes = attributeOrInput(n, "axes", 3);
  if (axes.empty())
    axes = axesFrom(0, std::ssize(starts));
  Axes steps = n.hasInput(4) ? n.integers(4) : Axes(axes.size(), 1);
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    fail("starts, ends, axes and steps must be of one length");
  Tensor x = n[0];
  for (size_t i = 0; i < axes.size(); ++i)
    x = slice(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Results splitAxis(const Node &n) {
  int64_t axis = n.integer("axis");
  auto count = static_cast<int64_t>(n.resultCount());
  Shape sizes = sizesFromAttributeOrInput(n, "split", 1);
  if (sizes.empty()) {
    sizes.assign(count, ceilDiv(n[0].size(axis), count));
    sizes.back() = n[0].size(axis) - sizes[0] * (count - 1);
  }
  if (std::ssize(sizes) != count)
    fail("it has {} outputs for the parts {}", count, str(sizes));
  return split(n[0], axis, sizes);
}

Tensor padAxes(const Node &n) {
  Tensor x = n[0];
  Tensor pads = n.hasInput(1) ? n[1] : n.graph().vector(kInt64, n.integers("pads", {}));
  Dim count = n.hasInput(3) ? n[3].size(0) : x.rank();
  if (pads.shape() != Shape{count * 2})
    fail("it needs {} pads, and has {}", (count * 2).str(), product(pads.shape()).str());
  size_t mode = n.choice("mode", {"edge", "reflect", "wrap", "constant"});
  std::variant<PadMode, Tensor> how = static_cast<PadMode>(mode);
  if (mode > static_cast<size_t>(PadMode::Wrap))
    how = n.hasInput(2) ? n[2] : x.like(n.has("value") ? n.real("value") : 0);

  Shape before(x.rank()), after(x.rank());
  bool areAxesKnown = !n.hasInput(3) || n.isConstant(3);
  for (auto [i, listed] : llvm::enumerate(possibleAxes(n, 3, count))) {
    int64_t axis = x.axis(listed);
    auto amount = [&](const Dim &first) {
      return areAxesKnown ? reshape(take(pads, 0, first + static_cast<int64_t>(i), 1), {})
                          : entryFor(n, 3, axis, take(pads, 0, first, count), 0);
    };
    Tensor front = amount(0), back = amount(count);
    if (std::optional<Shape> known = evaluateSizes(stack({front, back}, 0).value()))
      std::tie(before[axis], after[axis]) = std::pair((*known)[0], (*known)[1]);
    else
      x = padByData(x, axis, front, back, how);
  }
  return std::visit([&](auto filling) { return pad(x, before, after, filling); }, how);
}

/// The library clamps or skips, so each coordinate first passes through a check.
Tensor checkedTuples(const Node &n, int64_t batchRank) {
  Dim length = n[1].size(-1);
  if (!length.isConstant() || length == 0 || batchRank < 0)
    fail("it needs index tuples of a fixed, positive length, and batch_dims of at least 0");
  std::vector<Tensor> coordinates;
  coordinates.reserve(n[0].rank());
  for (int64_t i = 0; i < length.constant(); ++i)
    coordinates.push_back(checkedPositions(take(n[1], -1, i, 1), n[0].size(batchRank + i)));
  return concat(coordinates, -1);
}

Tensor gatherTuples(const Node &n) {
  int64_t batchRank = n.has("batch_dims") ? n.integer("batch_dims") : 0;
  return gatherNd(n[0], checkedTuples(n, batchRank), batchRank);
}

Tensor checkedAlongAxis(const Node &n) {
  return checkedPositions(n[1], n[0].size(n.integer("axis")));
}

Combiner combinerOf(const Node &n) {
  return n.has("reduction") ? static_cast<Combiner>(n.choice(
                                  "reduction", {"none", "add", "mul", "max", "min", "mean"}))
                            : Combiner::Replace;
}

Tensor scatterAlongAxis(const Node &n) {
  return scatterElements(n[0], checkedAlongAxis(n), n[2], n.integer("axis"), combinerOf(n));
}

Tensor oneHotAlong(const Node &n) {
  Dim depth = measureSizes(cast(reshape(n[1], {}), kInt64))[0];
  Tensor values = reshape(n[2], {2});
  return oneHot(unsqueeze(cast(n[0], kInt64), {n.integer("axis")}), n.integer("axis"), depth,
                take(values, 0, 0, 1), take(values, 0, 1, 1));
}

/// How far each element of the last two axes lies to the right of the diagonal.
Tensor rightOfDiagonal(Tensor x) { return positionsAlong(x, -1) - positionsAlong(x, -2); }

Tensor triangle(const Node &n) {
  Tensor offset = rightOfDiagonal(n[0]), k = n.hasInput(1) ? reshape(n[1], {}) : offset.like(0);
  return where(n.flag("upper") ? k <= offset : offset <= k, n[0], n[0].like(0));
}

Tensor eyeLike(const Node &n) {
  if (n[0].rank() != 2)
    fail("it takes a matrix");
  return cast(equal(rightOfDiagonal(n[0]), n.graph().size(n.integer("k"))),
              n.has("dtype") ? onnxType(n, "dtype") : n[0].element());
}

Tensor cropOrPad(const Node &n) {
  Tensor x = n[0];
  Axes axes = n.integers("axes", identityOrder(x.rank()));
  Shape sizes = n.sizes(1);
  if (sizes.size() != axes.size())
    fail("it needs a size for each of {} axes", axes.size());
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    Dim kept = min(size, x.size(axis)), before = floorDiv(size - kept, 2);
    x = take(x, axis, floorDiv(x.size(axis) - kept, 2), kept);
    x = padAxis(x, axis, before, size - kept - before);
  }
  return x;
}

Tensor reverseSequences(const Node &n) {
  int64_t batch = n[0].axis(n.integer("batch_axis")), time = n[0].axis(n.integer("time_axis"));
  if (batch == time)
    fail("batch_axis and time_axis must differ");
  return reversePrefixes(n[0], alongAxis(conform(n[1], {n[0].size(batch)}), batch, n[0].rank()),
                         time);
}

} // namespace

AdapterTable onnxIndexing() {
  return {
      {"CenterCropPad", cropOrPad},
      {"Concat", [](const Node &n) { return concat(n.inputs(), n.integer("axis")); }},
      {"EyeLike", eyeLike},
      {"Gather", [](const Node &n) { return gather(n[0], n[1], n.integer("axis")); }},
      {"GatherElements",
       [](const Node &n) { return gatherElements(n[0], checkedAlongAxis(n), n.integer("axis")); }},
      {"GatherND", gatherTuples},
      {"OneHot", oneHotAlong},
      {"Pad", padAxes},
      {"ReverseSequence", reverseSequences},
      {"Scatter", scatterAlongAxis},
      {"ScatterElements", scatterAlongAxis},
      {"ScatterND",
       [](const Node &n) { return scatterNd(n[0], checkedTuples(n, 0), n[2], combinerOf(n)); }},
      {"Slice", sliceAxes},
      {"Split", splitAxis},
      {"Trilu", triangle},
  };
}

} // namespace opweave::ops
