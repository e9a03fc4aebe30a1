#include "Tables.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

Tensor sliceAxes(const Node &n) {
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
  Shape pads = sizesFromAttributeOrInput(n, "pads", 1), before(x.rank()), after(x.rank());
  Axes axes = n.hasInput(3) ? n.integers(3) : axesFrom(0, x.rank());
  if (pads.size() != 2 * axes.size())
    fail("it needs {} pads, and has {}", 2 * axes.size(), pads.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    before[x.axis(axes[i])] = pads[i];
    after[x.axis(axes[i])] = pads[axes.size() + i];
  }
  size_t mode = n.choice("mode", {"edge", "reflect", "wrap", "constant"});
  if (mode <= static_cast<size_t>(PadMode::Wrap))
    return pad(x, before, after, static_cast<PadMode>(mode));
  return pad(x, before, after, n.hasInput(2) ? n[2] : x.like(n.has("value") ? n.real("value") : 0));
}

/// `gatherNd` clamps, so each coordinate first passes through a lookup that fails out of range.
Tensor gatherTuples(const Node &n) {
  int64_t batchRank = n.has("batch_dims") ? n.integer("batch_dims") : 0;
  Dim length = n[1].size(-1);
  if (!length.isConstant() || length == 0 || batchRank < 0)
    fail("it needs index tuples of a fixed, positive length, and batch_dims of at least 0");
  std::vector<Tensor> coordinates;
  coordinates.reserve(n[0].rank());
  for (int64_t i = 0; i < length.constant(); ++i)
    coordinates.push_back(
        gather(n[0].graph().iota(n[0].size(batchRank + i)), take(n[1], -1, i, 1), 0));
  return gatherNd(n[0], concat(coordinates, -1), batchRank);
}

} // namespace

AdapterTable onnxIndexing() {
  return {
      {"Concat", [](const Node &n) { return concat(n.inputs(), n.integer("axis")); }},
      {"Gather", [](const Node &n) { return gather(n[0], n[1], n.integer("axis")); }},
      {"GatherND", gatherTuples},
      {"Pad", padAxes},
      {"Slice", sliceAxes},
      {"Split", splitAxis},
  };
}

} // namespace opweave::ops
