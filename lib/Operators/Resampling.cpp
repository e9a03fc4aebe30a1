#include "opweave/Operators/Resampling.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Support/Error.h"

#include <cmath>

namespace opweave::ops {
namespace {

/// A small table that a kernel reads many times: a constant where the sizes are fixed.
Tensor tabulated(Tensor x) {
  constexpr int64_t kMaxFolded = 1 << 22;
  if (Dim count = product(x.shape()); count.isConstant() && count.constant() <= kMaxFolded)
    if (std::optional<HostTensor> table = evaluateConstant(x.value()))
      return x.graph().constant(table->clone());
  return materialize(x);
}

int64_t radiusOf(const Filter &filter) { return filter.kind == Filter::Kind::Cubic ? 2 : 1; }

Tensor weightAt(Tensor distance, const Filter &filter) {
  Tensor d = abs(distance);
  if (filter.kind == Filter::Kind::Linear)
    return maximum(1 - d, 0);
  double a = filter.slope;
  Tensor far = minimum(d, 2) - 2;
  return where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * far * far);
}

Tensor within(Tensor positions, const Dim &size) {
  return clamp(positions, positions.like(0), positions.likeSize(size - 1));
}

Tensor isWithin(Tensor positions, const Dim &size) {
  return (0 <= positions) & (positions < positions.likeSize(size));
}

/// With at most two taps, which need no reduction.
Tensor interpolate(Tensor x, int64_t axis, Tensor positions, bool areWhole) {
  Dim size = x.size(axis);
  positions = tabulated(within(positions, size));
  auto pick = [&](Tensor at) {
    return gatherAt(x, tabulated(within(cast(at, kInt64), size)), axis);
  };
  if (positions.value().getDefiningOp<weave::ConstantOp>()) {
    std::vector<double> known = evaluateConstant(positions.value())->values<double>();
    if (size == std::ssize(known) && llvm::equal(known, identityOrder(size.constant())))
      return x;
    areWhole = llvm::all_of(known, [](double at) { return at == std::floor(at); });
  }
  Tensor low = pick(positions);
  if (areWhole)
    return low;
  Tensor fraction =
      alongAxis(tabulated(cast(positions - floor(positions), x.element())), axis, x.rank());
  // Exact at both ends, even beside an infinity.
  return where(equal(fraction, 0), low, low * (1 - fraction) + pick(ceil(positions)) * fraction);
}

Tensor filterAxis(Tensor x, const AxisPositions &along, const Filter &filter, bool dropsOutside) {
  int64_t axis = x.axis(along.axis);
  Tensor stretch = along.stretch.value_or(along.positions.like(1));
  Dim reach = measure(ceil(stretch * static_cast<double>(radiusOf(filter))));
  Tensor centers = unsqueeze(along.positions, {0});
  Tensor taps = floor(centers) + cast(unsqueeze(x.graph().iota(2 * reach), {1}), kFloat64) +
                centers.likeSize(1 - reach);
  Tensor weights = weightAt((taps - centers) / stretch, filter);
  if (dropsOutside)
    weights = where(isWithin(taps, x.size(axis)), weights, weights.like(0));
  Shape shape = weights.shape();
  shape.resize(x.rank() + 1 - axis, 1);
  weights = reshape(tabulated(cast(weights / sum(weights, {0}), x.element())), shape);
  Tensor picked = gatherAt(x, tabulated(within(cast(taps, kInt64), x.size(axis))), axis);
  return squeeze(sum(picked * weights, {axis}), {axis});
}

/// What one tap reads along one or more axes.
struct Tap {
  Tensor position, weight, isInside;
};

std::vector<Tap> tapsAlong(Tensor at, const Dim &size, const Filter &filter,
                           std::optional<PadMode> border) {
  bool isNearest = filter.kind == Filter::Kind::Nearest;
  Tensor base = isNearest ? roundToEven(at) : floor(at);
  std::vector<Tap> taps;
  for (int64_t i = 1 - radiusOf(filter); i <= (isNearest ? 0 : radiusOf(filter)); ++i) {
    Tensor position = cast(base, kInt64) + static_cast<double>(i);
    if (border == PadMode::Wrap) {
      position = floorMod(position, position.likeSize(size));
    } else if (border == PadMode::Reflect || border == PadMode::Symmetric) {
      int64_t repeatsEdge = border == PadMode::Symmetric;
      Dim period = max((size - 1 + repeatsEdge) * 2, 1);
      position = floorMod(position, position.likeSize(period));
      position = minimum(position, position.likeSize(period - repeatsEdge) - position);
    }
    taps.push_back({within(position, size),
                    isNearest ? at.like(1) : weightAt(at - base - static_cast<double>(i), filter),
                    border ? cast(at.like(1), kBool) : isWithin(position, size)});
  }
  return taps;
}

} // namespace

Tensor resampleAt(Tensor x, std::vector<AxisPositions> axes, const Filter &filter,
                  bool dropsOutside) {
  bool isNearest = filter.kind == Filter::Kind::Nearest;
  if (!isNearest && !x.element().isFloat()) {
    Tensor wide = resampleAt(cast(x, kFloat64), std::move(axes), filter, dropsOutside);
    return quantize(wide, wide.like(1), std::nullopt, x.element());
  }
  // The innermost axis is the dearest, as its lanes read scattered places, so it gets the fewest
  // rows.
  std::ranges::sort(axes, {}, [&](const AxisPositions &along) {
    bool grows = estimate(along.positions.size(0)) >= estimate(x.size(along.axis));
    return std::pair(grows, x.axis(along.axis) * (grows ? -1 : 1));
  });
  for (const AxisPositions &along : axes)
    x = isNearest || (filter.kind == Filter::Kind::Linear && !along.stretch)
            ? interpolate(x, along.axis, along.positions, isNearest)
            : filterAxis(x, along, filter, dropsOutside);
  return x;
}

Tensor repeat(Tensor x, int64_t axis, const Dim &count) {
  axis = x.axis(axis);
  Shape copies = x.shape(), joined = x.shape();
  copies.insert(copies.begin() + axis + 1, count);
  joined[axis] = joined[axis] * count;
  return count == 1 ? x : reshape(broadcastTo(unsqueeze(x, {axis + 1}), copies), joined);
}

Tensor sampleAt(Tensor x, std::span<const Tensor> positions, const Filter &filter,
                std::optional<PadMode> border) {
  constexpr int64_t kMaxAxes = 4;
  if (std::ssize(positions) != x.rank() - 2 || positions.empty() || positions.size() > kMaxAxes)
    fail("it needs a coordinate for each spatial axis of {}, and 1 to {} of those", str(x.shape()),
         kMaxAxes);
  Tensor first = positions[0];
  std::vector<Tap> taps{
      {alongAxis(x.graph().iota(x.size(0)), 0, first.rank()), x.like(1), cast(x.like(1), kBool)}};
  x.graph().requireZero(first.size(0) - x.size(0),
                        "the points and the input differ in their batch");
  for (auto [i, at] : llvm::enumerate(positions)) {
    const Dim &size = x.shape()[2 + i];
    std::vector<Tap> joined;
    for (const Tap &inner : tapsAlong(at, size, filter, border))
      for (const Tap &outer : taps)
        joined.push_back({outer.position * x.graph().size(size) + inner.position,
                          outer.weight * cast(inner.weight, x.element()),
                          outer.isInside & inner.isInside});
    taps = std::move(joined);
  }
  // With a row of channels for each pixel, a tap is one contiguous read.
  Axes channelsLast = axesFrom(1, x.rank()), channelsFirst = identityOrder(first.rank());
  channelsLast[0] = 0;
  channelsLast.push_back(1);
  channelsFirst.insert(channelsFirst.begin() + 1, first.rank());
  Tensor pixels = materialize(flatten(transpose(x, channelsLast), -1));
  Optional total;
  for (const Tap &tap : taps) {
    Tensor term = where(unsqueeze(tap.isInside, {-1}),
                        gatherAt(pixels, tap.position, 0) * unsqueeze(tap.weight, {-1}), x.like(0));
    total = total ? *total + term : term;
  }
  return transpose(*total, channelsFirst);
}

Tensor deformableConv(Tensor x, Tensor weights, Tensor offsets, Optional mask, int64_t groups,
                      int64_t offsetGroups, const Window &window) {
  window.check(x);
  if (groups < 1 || offsetGroups < 1 || offsets.rank() != x.rank())
    fail("it needs positive numbers of groups, and offsets of the input's rank");
  Graph &graph = x.graph();
  int64_t axes = x.rank() - 2;
  Shape kernel(window.sizes.begin(), window.sizes.end());
  // Each group of offsets counts as an item of the batch.
  Dim items = x.size(0) * offsetGroups;
  Shape points{items, product(kernel)}, result{x.size(0), weights.size(0)}, images = x.shape();
  for (int64_t i = 0; i < axes; ++i) {
    Dim room = x.size(2 + i) + window.before[i] + window.after[i] - 1 -
               (kernel[i] - 1) * window.dilations[i];
    points.push_back(floorDiv(room, window.strides[i]) + 1);
    result.push_back(points.back());
  }
  images[0] = items;
  images[1] = floorDiv(images[1], offsetGroups);
  Shape perAxis = points;
  perAxis.insert(perAxis.begin() + 2, axes);
  offsets = reshape(offsets, perAxis);
  std::vector<Tensor> positions;
  for (int64_t i = 0; i < axes; ++i) {
    Tensor tap = graph.iota(points[1]) / graph.size(product(std::span(kernel).subspan(i + 1))) %
                 graph.size(kernel[i]);
    Tensor moved = squeeze(take(offsets, 2, i, 1), {2});
    Tensor regular = alongAxis(tap, 1, x.rank()) * graph.size(window.dilations[i]) +
                     positionsAlong(moved, 2 + i) * graph.size(window.strides[i]) -
                     graph.size(window.before[i]);
    positions.push_back(cast(regular, x.element()) + moved);
  }
  Tensor columns = sampleAt(reshape(x, images), positions, {Filter::Kind::Linear}, std::nullopt);
  if (mask)
    columns = columns * unsqueeze(reshape(*mask, points), {1});
  Dim depth = weights.size(1) * points[1];
  return reshape(
      matmul(reshape(weights, {groups, floorDiv(weights.size(0), groups), depth}),
             reshape(columns, {x.size(0), groups, depth, product(std::span(points).subspan(2))})),
      result);
}

} // namespace opweave::ops
