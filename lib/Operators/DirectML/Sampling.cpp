#include "Tables.h"

namespace opweave::ops {
namespace {

bool isLinear(const Node &n) { return n.is("InterpolationMode", "LINEAR"); }

Tensor resampleTo(const Node &n, Tensor x, const Shape &shape) {
  std::vector<AxisSampling> axes;
  // DirectML's numbers are float32, and that decides which side of a tie a position falls on.
  for (double scale : n.reals("Scales"))
    axes.push_back({static_cast<float>(scale)});
  if (n.has("InputPixelOffsets")) {
    std::vector<double> inputs = n.reals("InputPixelOffsets"),
                        outputs = n.reals("OutputPixelOffsets");
    if (inputs.size() != axes.size() || outputs.size() != axes.size())
      fail("it needs two offsets for each scale");
    for (auto [axis, input, output] : llvm::zip(axes, inputs, outputs))
      axis = {axis.scale, input, output};
  }
  return resample(x, evaluate(shape, {}), axes, isLinear(n));
}

Tensor resampleInput(const Node &n) { return resampleTo(n, n[0], n.declared().getShape()); }

Tensor upsample(const Node &n) {
  std::vector<int64_t> sizes = evaluate(n[0].shape(), {});
  std::vector<AxisSampling> axes(sizes.size(), {1});
  for (auto [axis, name] : {std::pair(-2, "ScaleSize.Height"), std::pair(-1, "ScaleSize.Width")}) {
    sizes[n[0].axis(axis)] = (n[0].size(axis) * n.integer(name)).constant();
    axes[n[0].axis(axis)].scale = static_cast<double>(n.integer(name));
  }
  return resample(n[0], sizes, axes, isLinear(n));
}

Tensor alignRegions(const Node &n) {
  std::vector<int64_t> sizes = evaluate(n.declared().getShape(), {});
  bool takesMax = n.is("ReductionFunction", "MAX"), hasOffsets = n.has("InputPixelOffset");
  if (sizes.size() != 4 || (!takesMax && !n.is("ReductionFunction", "AVERAGE")))
    fail("it needs an output of rank 4, and AVERAGE or MAX");
  return roiAlign(n[0], n[1], n[2],
                  {sizes[2], sizes[3], n.real("SpatialScaleY"), n.real("SpatialScaleX"),
                   hasOffsets ? n.real("InputPixelOffset") : 0.5,
                   hasOffsets ? n.real("OutputPixelOffset") : -0.5, n.real("OutOfBoundsInputValue"),
                   n.integer("MinimumSamplesPerOutput"), n.integer("MaximumSamplesPerOutput"),
                   isLinear(n), takesMax, n.flag("AlignRegionsToCorners")});
}

} // namespace

AdapterTable dmlSampling() {
  return {
      {"RESAMPLE", resampleInput},
      {"RESAMPLE1", resampleInput},
      {"RESAMPLE_GRAD",
       [](const Node &n) {
         return backwardOfLinear(n, [&](Tensor x) { return resampleTo(n, x, n[0].shape()); });
       }},
      {"ROI_ALIGN", alignRegions},
      {"ROI_ALIGN1", alignRegions},
      {"ROI_POOLING",
       [](const Node &n) {
         return roiMaxPool(n[0], n[1], n.real("SpatialScale"), n.integer("PooledSize.Height"),
                           n.integer("PooledSize.Width"));
       }},
      {"UPSAMPLE_2D", upsample},
  };
}

} // namespace opweave::ops
