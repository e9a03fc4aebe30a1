// Operators that read an image at places that data gives.
#include "Tables.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// A grid's coordinates run from -1 to 1, and list the last axis first.
Tensor gridSample(const Node &n) {
  Tensor x = n[0], grid = n[1];
  if (grid.rank() != x.rank() || grid.size(-1) != x.rank() - 2)
    fail("the grid {} does not fit the input {}", str(grid.shape()), str(x.shape()));
  bool alignsCorners = n.flag("align_corners");
  std::vector<Tensor> positions;
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    Tensor at = squeeze(take(grid, -1, x.rank() - 1 - axis, 1), {-1}) + 1;
    Tensor size = at.likeSize(x.size(axis));
    positions.push_back(alignsCorners ? at / 2 * (size - 1) : (at * size - 1) / 2);
  }
  auto kind = static_cast<Filter::Kind>(n.version() < 20
                                            ? n.choice("mode", {"nearest", "bilinear", "bicubic"})
                                            : n.choice("mode", {"nearest", "linear", "cubic"}));
  std::array<std::optional<PadMode>, 3> borders{
      std::nullopt, PadMode::Edge, alignsCorners ? PadMode::Reflect : PadMode::Symmetric};
  bool isExact = x.element().isFloat() || kind == Filter::Kind::Nearest;
  return cast(sampleAt(isExact ? x : cast(x, kFloat64), positions, {kind},
                       borders[n.choice("padding_mode", {"zeros", "border", "reflection"})]),
              x.element());
}

Tensor affineGrid(const Node &n) {
  Shape shape = n.sizes(1);
  int64_t axes = std::ssize(shape) - 2;
  if (axes != 2 && axes != 3)
    fail("the size {} must have 4 or 5 entries", str(shape));
  Tensor theta = conform(n[0], {shape[0], axes, axes + 1});
  auto column = [&](int64_t i) { return unsqueeze(take(theta, 2, i, 1), axesFrom(1, axes + 1)); };
  Tensor grid = column(axes);
  for (int64_t i = 0; i < axes; ++i) {
    Tensor at = cast(n.graph().iota(shape[2 + i]), theta.element()) * 2;
    Tensor size = at.likeSize(shape[2 + i]);
    at = n.flag("align_corners") ? at / maximum(size - 1, 1) : (at + 1) / size;
    grid = grid + alongAxis(at - 1, 1 + i, grid.rank()) * column(axes - 1 - i);
  }
  return squeeze(grid, {-1});
}

Tensor deformConv(const Node &n) {
  return plusChannelBias(deformableConv(n[0], n[1], n[2], n.optional(4), n.integer("group"),
                                        n.integer("offset_group"), onnxFilterWindow(n, n[1])),
                         n, 3);
}

Tensor alignRegions(const Node &n) {
  bool isCentered =
      n.has("coordinate_transformation_mode") &&
      n.choice("coordinate_transformation_mode", {"output_half_pixel", "half_pixel"}) == 1;
  Tensor regions = conform(n[1], {n[1].size(0), 4}) * n.real("spatial_scale");
  Tensor starts = take(regions, 1, 0, 2), ends = take(regions, 1, 2, 2);
  if (!isCentered)
    regions = concat(std::array{starts, maximum(ends, starts + 1)}, 1);
  int64_t samples = n.integer("sampling_ratio");
  Tensor y = roiAlign(n[0], regions, conform(n[2], {regions.size(0)}),
                      {.height = n.integer("output_height"),
                       .width = n.integer("output_width"),
                       .scaleY = 1,
                       .scaleX = 1,
                       .inputOffset = isCentered ? 0.5 : 0,
                       .outputOffset = -0.5,
                       .outsideValue = 0,
                       .minSamples = samples > 0 ? samples : 1,
                       .maxSamples = samples > 0 ? samples : INT32_MAX,
                       .isLinear = true,
                       .takesMax = n.choice("mode", {"avg", "max"}) == 1,
                       .alignsCorners = false},
                      /*comparesCorners=*/true);
  if (samples > 0 || !isCentered)
    return y;
  // An empty region has no samples.
  Tensor extent = reduce(weave::Function::Min, ends - starts, {1});
  return where(alongAxis(0 < extent, 0, 4), y, y.like(0));
}

Tensor poolRegions(const Node &n) {
  Axes shape = n.integers("pooled_shape", {});
  if (shape.size() != 2)
    fail("pooled_shape needs a height and a width");
  return roiMaxPool(n[0], n[1], n.real("spatial_scale"), shape[0], shape[1]);
}

} // namespace

AdapterTable onnxSampling() {
  return {
      {"AffineGrid", affineGrid},  {"DeformConv", deformConv}, {"GridSample", gridSample},
      {"MaxRoiPool", poolRegions}, {"RoiAlign", alignRegions},
  };
}

} // namespace opweave::ops
