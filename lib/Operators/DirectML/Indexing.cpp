#include "Tables.h"

namespace opweave::ops {
namespace {

/// A list with an entry for each axis of `x`.
Axes perAxis(const Node &n, const char *name, Tensor x) {
  Axes values = n.integers(name, {});
  if (std::ssize(values) != x.rank())
    fail("{} needs an entry for each of {} axes", name, x.rank());
  return values;
}

Shape shapePerAxis(const Node &n, const char *name) {
  Axes values = perAxis(n, name, n[0]);
  return {values.begin(), values.end()};
}

Tensor sliceBySizes(const Node &n) {
  Tensor x = n[0];
  for (auto [axis, offset, size, stride] : llvm::enumerate(
           perAxis(n, "Offsets", x), perAxis(n, "Sizes", x), perAxis(n, "Strides", x))) {
    x.graph().require(x.shape()[axis] - 1 - offset - Dim(size - 1) * stride,
                      "the slice reaches outside the input");
    x = take(x, static_cast<int64_t>(axis), offset, size, stride);
  }
  return x;
}

/// `result`, if there is one, may take less than the window holds.
Tensor sliceByWindow(const Node &n, Tensor x, weave::TensorType result) {
  for (auto [i, offset, size, stride] :
       llvm::enumerate(perAxis(n, "InputWindowOffsets", x), perAxis(n, "InputWindowSizes", x),
                       perAxis(n, "InputWindowStrides", x))) {
    auto axis = static_cast<int64_t>(i);
    x.graph().require(x.size(axis) - offset - size, "the window reaches outside the input");
    x = slice(take(x, axis, offset, size), axis, stride > 0 ? 0 : -1, stride > 0 ? size : -size - 1,
              stride);
    if (result && result.getRank() == x.rank())
      x = take(x, axis, 0, min(x.size(axis), result.getShape()[axis]));
  }
  return x;
}

Results splitAxis(const Node &n) {
  int64_t axis = n[0].axis(n.integer("Axis"));
  Shape sizes;
  for (weave::TensorType type : n.results) {
    if (!type || type.getRank() != n[0].rank())
      fail("each output needs a declared shape of the input's rank");
    sizes.push_back(type.getShape()[axis]);
  }
  return split(n[0], axis, sizes);
}

Tensor padding(const Node &n) {
  Shape before = shapePerAxis(n, "StartPadding"), after = shapePerAxis(n, "EndPadding");
  if (n.is("PaddingMode", "CONSTANT"))
    return pad(n[0], before, after, n.scalar("PaddingValue"));
  return pad(n[0], before, after,
             n.is("PaddingMode", "EDGE")         ? PadMode::Edge
             : n.is("PaddingMode", "REFLECTION") ? PadMode::Reflect
                                                 : PadMode::Symmetric);
}

Adapter rearranging(Tensor (*meaning)(Tensor, int64_t, bool)) {
  return [=](const Node &n) {
    return meaning(n[0], n.integer("BlockSize"),
                   n.has("Order") && n.is("Order", "COLUMN_ROW_DEPTH"));
  };
}

Tensor trueInput(const Node &n) { return withRank(n[0], n.integer("InputDimensionCount")); }
Tensor trueIndices(const Node &n) { return withRank(n[1], n.integer("IndicesDimensionCount")); }

Tensor gatherTuples(const Node &n) {
  return gatherNd(trueInput(n), trueIndices(n),
                  n.has("BatchDimensionCount") ? n.integer("BatchDimensionCount") : 0);
}

Tensor oneHotAlong(const Node &n) {
  int64_t axis = normalizeAxis(n.integer("Axis"), n.declared().getRank());
  Tensor values = reshape(n[1], {product(n[1].shape())});
  return oneHot(n[0], axis, n.declared().getShape()[axis], take(values, 0, 0, 1),
                take(values, 0, 1, 1));
}

} // namespace

AdapterTable dmlIndexing() {
  return {
      {"DEPTH_TO_SPACE", rearranging(depthToSpace)},
      {"DEPTH_TO_SPACE1", rearranging(depthToSpace)},
      {"GATHER",
       [](const Node &n) {
         return gatherClamped(n[0], withRank(n[1], n.integer("IndexDimensions")),
                              n.integer("Axis"));
       }},
      {"GATHER_ELEMENTS",
       [](const Node &n) { return gatherElements(n[0], n[1], n.integer("Axis")); }},
      {"GATHER_ND", gatherTuples},
      {"GATHER_ND1", gatherTuples},
      {"JOIN", [](const Node &n) { return concat(n.inputs(), n.integer("Axis")); }},
      {"ONE_HOT", oneHotAlong},
      {"PADDING", padding},
      {"REVERSE_SUBSEQUENCES",
       [](const Node &n) { return reversePrefixes(n[0], n[1], n.integer("Axis")); }},
      {"SCATTER",
       [](const Node &n) { return scatterElements(n[0], n[1], n[2], n.integer("Axis")); }},
      {"SCATTER_ND",
       [](const Node &n) {
         return reshape(scatterNd(trueInput(n), trueIndices(n), n[2]), n[0].shape());
       }},
      {"SLICE", sliceBySizes},
      {"SLICE1", [](const Node &n) { return sliceByWindow(n, n[0], n.results[0]); }},
      {"SLICE_GRAD",
       [](const Node &n) {
         return backwardOfLinear(n, [&](Tensor x) { return sliceByWindow(n, x, n[0].type()); });
       }},
      {"SPACE_TO_DEPTH", rearranging(spaceToDepth)},
      {"SPACE_TO_DEPTH1", rearranging(spaceToDepth)},
      {"SPLIT", splitAxis},
      {"TILE", [](const Node &n) { return tile(n[0], shapePerAxis(n, "Repeats")); }},
  };
}

} // namespace opweave::ops
