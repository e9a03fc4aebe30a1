// Operators that read an image between its pixels.
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

#include <cmath>

namespace opweave::ops {
namespace {

using weave::Function;

/// An image with a row of channels for each pixel, and what the region operators do with it. They
/// work on [region, y, x, sample y, sample x, channel], so that lanes run along channels.
class RegionSampler {
public:
  static constexpr int64_t kRank = 6, kRows = 1, kSamples = 3;

  RegionSampler(Tensor x, Tensor batchIndices)
      : shape(checked(x).shape()), pixels(materialize(flatten(transpose(x, {0, 2, 3, 1}), 3))),
        firstRow(perRegion(toPosition(batchIndices, shape[0]) * x.graph().size(shape[2]))) {}

  static Tensor perRegion(Tensor vector) { return alongAxis(vector, 0, kRank); }

  static Tensor toPosition(Tensor x, const Dim &size) {
    if (!x.element().isFloat())
      x = cast(x, kFloat64);
    // The second clamp is for sizes that a float does not hold exactly.
    return minimum(cast(clamp(x, x.like(0), x.likeSize(size - 1)), kInt64),
                   x.graph().size(size - 1));
  }

  Tensor at(Tensor y, Tensor x) const {
    return gatherAt(pixels, squeeze((firstRow + y) * y.likeSize(shape[3]), {-1}) + squeeze(x, {-1}),
                    0);
  }

  /// Reduces the first `counts` samples along each axis.
  static Tensor reduceSamples(Function function, Tensor samples, std::array<Tensor, 2> counts) {
    Shape result = samples.shape();
    result[kSamples] = result[kSamples + 1] = 1;
    std::array limits{broadcastTo(cast(counts[0], kInt64), result).value(),
                      broadcastTo(cast(counts[1], kInt64), result).value()};
    return samples.graph().create<weave::ReduceOp>(samples.type(), function, samples.value(),
                                                   Axes{kSamples, kSamples + 1}, limits);
  }

  static Tensor channelsFirst(Tensor x) {
    return transpose(squeeze(x, {kSamples, kSamples + 1}), {0, 3, 1, 2});
  }

  Shape shape;

private:
  static Tensor checked(Tensor x) {
    if (x.rank() != 4)
      fail("it needs an input of rank 4");
    for (int64_t axis : {2, 3})
      x.graph().require(x.size(axis) - 1, "the image must not be empty");
    return x;
  }

  Tensor pixels, firstRow;
};

Tensor rowsOf(Tensor regions, int64_t width) {
  if (regions.size(-1) != width)
    fail("each region needs {} numbers", width);
  return flatten(regions, -1);
}

Tensor counting(Tensor like, const Dim &count, int64_t axis) {
  return alongAxis(cast(like.graph().iota(count), like.element()), axis, RegionSampler::kRank);
}

} // namespace

Tensor resample(Tensor x, std::span<const int64_t> sizes, std::span<const AxisSampling> axes,
                bool isLinear) {
  if (std::ssize(sizes) != x.rank() || std::ssize(axes) != x.rank())
    fail("it needs a size and a scale for each of {} axes", x.rank());
  std::vector<AxisPositions> all;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    auto [scale, inputOffset, outputOffset] = axes[axis];
    if (!x.size(axis).isConstant() || !(scale > 0) || !std::isfinite(inputOffset + outputOffset))
      fail("it needs fixed sizes, positive scales and finite offsets");
    Tensor at = (cast(x.graph().iota(sizes[axis]), kFloat64) - outputOffset) / scale - inputOffset;
    all.push_back({axis, isLinear ? at : floor(at + 0.5)});
  }
  return resampleAt(x, all, {isLinear ? Filter::Kind::Linear : Filter::Kind::Nearest});
}

Tensor roiAlign(Tensor x, Tensor regions, Tensor batchIndices, const RoiAlignment &options) {
  return roiAlign(x, regions, batchIndices, options, /*comparesCorners=*/false);
}

Tensor roiAlign(Tensor x, Tensor regions, Tensor batchIndices, const RoiAlignment &options,
                bool comparesCorners) {
  if (options.minSamples < 1 || options.maxSamples < options.minSamples)
    fail("the least number of samples must be between 1 and the greatest");
  RegionSampler sampler(x, batchIndices);
  regions = rowsOf(regions, 4);
  struct Samples {
    Tensor count, isInside, low, high, fraction;
  };
  auto along = [&](int64_t axis) -> Samples {
    Dim size = sampler.shape[2 + axis];
    int64_t outputs = axis == 0 ? options.height : options.width;
    auto corner = [&](int64_t column) {
      return sampler.perRegion(take(regions, 1, column, 1)) *
             (axis == 0 ? options.scaleY : options.scaleX);
    };
    // The samples of one output stop at as many as there are pixels, unless more are demanded.
    Dim most = min(max(size, std::max<int64_t>(options.minSamples, 16)), options.maxSamples);
    Tensor start = corner(1 - axis), extent = corner(3 - axis) - start;
    Tensor count = clamp(ceil(abs(extent) / x.likeSize(outputs)), x.likeSize(options.minSamples),
                         x.likeSize(most));
    Tensor total = count * x.likeSize(outputs);
    Tensor sample = counting(x, outputs, sampler.kRows + axis) * count +
                    counting(x, most, sampler.kSamples + axis);
    Tensor offset = options.alignsCorners
                        ? where(1 < total, sample * (extent / (total - 1)), extent * 0.5)
                        : (sample - options.outputOffset) * (extent / total);
    Tensor at = offset + start - options.inputOffset;
    Tensor inside = clamp(options.isLinear ? at : floor(at + 0.5), x.like(0), x.likeSize(size - 1));
    return {count, (-1 <= at) & (at <= x.likeSize(size)), sampler.toPosition(inside, size),
            sampler.toPosition(ceil(inside), size), inside - floor(inside)};
  };
  Samples ys = along(0), xs = along(1);
  auto blend = [&](Tensor low, Tensor high, Tensor fraction) {
    return options.takesMax && comparesCorners ? maximum(low * (1 - fraction), high * fraction)
                                               : low + (high - low) * fraction;
  };
  auto row = [&](Tensor y) {
    Tensor left = sampler.at(y, xs.low);
    return options.isLinear ? blend(left, sampler.at(y, xs.high), xs.fraction) : left;
  };
  Tensor top = row(ys.low);
  Tensor samples = where(ys.isInside & xs.isInside,
                         options.isLinear ? blend(top, row(ys.high), ys.fraction) : top,
                         x.like(options.outsideValue));
  Tensor total = sampler.reduceSamples(options.takesMax ? Function::Max : Function::Add, samples,
                                       {ys.count, xs.count});
  return sampler.channelsFirst(options.takesMax ? total : total / (ys.count * xs.count));
}

Tensor roiMaxPool(Tensor x, Tensor regions, double scale, int64_t height, int64_t width) {
  regions = rowsOf(regions, 5);
  RegionSampler sampler(x, take(regions, 1, 0, 1));
  // Each bin's length, and the positions from its start on.
  auto along = [&](int64_t axis) {
    Dim size = sampler.shape[2 + axis], bins = axis == 0 ? height : width;
    auto corner = [&](int64_t column) {
      return roundAwayFromZero(sampler.perRegion(take(regions, 1, column, 1)) * scale);
    };
    Tensor start = corner(2 - axis), extent = maximum(corner(4 - axis) - start + 1, 1);
    Tensor bin = counting(regions, bins, sampler.kRows + axis), count = start.likeSize(bins);
    Tensor first = sampler.toPosition(start + floor(bin * extent / count), size + 1);
    Tensor end = sampler.toPosition(start + ceil((bin + 1) * extent / count), size + 1);
    return std::pair(end - first, minimum(first + counting(first, size, sampler.kSamples + axis),
                                          first.likeSize(size - 1)));
  };
  auto [rows, ys] = along(0);
  auto [columns, xs] = along(1);
  Tensor largest = sampler.reduceSamples(Function::Max, sampler.at(ys, xs), {rows, columns});
  return sampler.channelsFirst(where((0 < rows) & (0 < columns), largest, x.like(0)));
}

} // namespace opweave::ops
