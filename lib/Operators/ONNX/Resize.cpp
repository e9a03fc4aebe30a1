// Resize and Upsample: where each result lies in the input.
#include "Tables.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

#include <cmath>

namespace opweave::ops {
namespace {

constexpr double kMaxScale = 1 << 20;

enum class Mapping : uint8_t { Asymmetric, Half, PyTorch, Symmetric, HalfOfResult, Corners, Crop };

struct Resized {
  int64_t axis;
  Dim from, to;
  /// A float64 scalar, unless it is simply the ratio of the sizes.
  Optional scale;

  /// Null if there is no `scale`, or if it is not a constant.
  std::optional<double> fixedScale() const {
    std::optional<HostTensor> value = scale ? evaluateConstant(scale->value()) : std::nullopt;
    return value ? std::optional(value->values<double>()[0]) : std::nullopt;
  }
  Tensor scaleOrRatio(Graph &graph) const {
    return scale ? *scale : cast(graph.size(to), kFloat64) / cast(graph.size(from), kFloat64);
  }
  bool scalesBy(int64_t factor) const {
    return to == from * factor && (!scale || fixedScale() == static_cast<double>(factor));
  }
};

/// Rounds down. The product is in float32, so 0.7 of 10 is 7.
Dim scaled(const Dim &size, double scale) {
  if (!(scale >= 1 / kMaxScale && scale <= kMaxScale))
    fail("the scale {} must be positive, and within a factor of {} of 1", scale, kMaxScale);
  if (size.isConstant() && scale != std::floor(scale))
    return static_cast<int64_t>(static_cast<float>(size.constant()) * static_cast<float>(scale));
  // The simplest fraction that this float32 stands for.
  double denominator = 1;
  while (static_cast<float>(std::round(scale * denominator) / denominator) != scale)
    denominator += denominator < 1024 ? 1 : denominator;
  return floorDiv(size * std::llround(scale * denominator), static_cast<int64_t>(denominator));
}

Resized byScale(int64_t axis, const Dim &from, Tensor scale) {
  Resized along{axis, from, 0, cast(scale, kFloat64)};
  if (std::optional<double> fixed = along.fixedScale()) {
    along.to = scaled(from, *fixed);
  } else {
    requireTrue(0 < scale, "a scale must be positive");
    along.to = measure(scale.likeSize(from) * scale);
  }
  return along;
}

void keepAspectRatio(Graph &graph, std::vector<Resized> &axes, bool fitsInside) {
  if (axes.empty())
    return;
  Tensor scale = axes[0].scaleOrRatio(graph);
  for (const Resized &along : axes) {
    graph.require(along.from - 1, "keep_aspect_ratio_policy needs sizes that are not 0");
    Tensor own = along.scaleOrRatio(graph);
    scale = fitsInside ? minimum(scale, own) : maximum(scale, own);
  }
  for (Resized &along : axes) {
    along.scale = scale;
    along.to = measure(floor(scale * scale.likeSize(along.from) + 0.5));
  }
}

std::vector<Resized> resizedAxes(const Node &n) {
  Tensor x = n[0];
  Axes axes = n.integers("axes", identityOrder(x.rank()));
  size_t scalesAt = n.version() < 11 ? 1 : 2;
  auto isGiven = [&](size_t i) { return n.hasInput(i) && product(n[i].shape()) != 0; };
  Optional scales = n.has("scales")     ? n.graph().vector(kFloat32, n.reals("scales"))
                    : isGiven(scalesAt) ? Optional(n[scalesAt])
                                        : std::nullopt;
  Shape sizes = isGiven(3) ? n.sizes(3) : Shape();
  if (scales ? !sizes.empty() || scales->shape() != Shape{std::ssize(axes)}
             : sizes.size() != axes.size())
    fail("it needs either scales or sizes, with an entry for each of {} axes", axes.size());
  std::vector<Resized> result;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    if (llvm::is_contained(llvm::map_range(result, std::mem_fn(&Resized::axis)), x.axis(axis)))
      fail("axis {} is listed twice", axis);
    result.push_back(scales ? byScale(x.axis(axis), x.size(axis),
                                      reshape(take(*scales, 0, static_cast<int64_t>(i), 1), {}))
                            : Resized{x.axis(axis), x.size(axis), sizes[i]});
  }
  if (!sizes.empty() && n.has("keep_aspect_ratio_policy"))
    if (size_t policy =
            n.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}))
      keepAspectRatio(n.graph(), result, policy == 1);
  return result;
}

/// It divides last, so that a position that is a whole or a half comes out exactly.
Tensor positionsOf(Graph &graph, const Resized &along, Mapping mapping) {
  Tensor i = cast(graph.iota(along.to), kFloat64);
  Tensor from = i.likeSize(along.from), to = i.likeSize(along.to);
  auto unscaled = [&](Tensor at) {
    return along.scale ? cast(cast(at / *along.scale, kFloat32), kFloat64) : at * from / to;
  };
  switch (mapping) {
  case Mapping::Asymmetric:
    return unscaled(i);
  case Mapping::Half:
    return unscaled(i + 0.5) - 0.5;
  case Mapping::PyTorch:
    return where(1 < to, unscaled(i + 0.5) - 0.5, i);
  case Mapping::Symmetric:
    return unscaled(i + 0.5 - to / 2) + from / 2 - 0.5;
  case Mapping::HalfOfResult:
    return unscaled(i + 0.5);
  case Mapping::Corners:
  case Mapping::Crop:
    break;
  }
  Tensor only = mapping == Mapping::Crop ? (from - 1) / 2 : i;
  return where(1 < to, i * (from - 1) / (to - 1), only);
}

Tensor nearest(const Node &n, Tensor at, const Resized &along) {
  if (!n.has("nearest_mode"))
    return where(along.scaleOrRatio(n.graph()) < 1, ceil(at), floor(at));
  size_t mode =
      n.choice("nearest_mode", {"floor", "ceil", "round_prefer_ceil", "round_prefer_floor"});
  return std::array{floor(at), ceil(at), floor(at + 0.5), ceil(at - 0.5)}[mode];
}

/// The number of copies of each element, if that is all that taking the nearest comes to.
std::optional<int64_t> wholeFactor(const Node &n, const Resized &along, Mapping mapping) {
  constexpr int64_t kMaxFactor = 1024;
  int64_t factor = estimate(along.to) / std::max<int64_t>(estimate(along.from), 1);
  if (mapping >= Mapping::Corners || factor > kMaxFactor || !along.scalesBy(factor))
    return std::nullopt;
  // These mappings treat all elements alike, so one element tells.
  Tensor picks = nearest(n, positionsOf(n.graph(), {0, 1, factor, along.scale}, mapping), along);
  if (evaluateConstant(picks.value())->values<double>() != std::vector<double>(factor))
    return std::nullopt;
  return factor;
}

Optional stretchOf(const Node &n, const Resized &along) {
  if (!n.flag("antialias") || along.to == 0)
    return std::nullopt;
  Tensor scale = along.scaleOrRatio(n.graph());
  return knownTruth(1 <= scale) == true
             ? std::nullopt
             : Optional(where(0 < scale, maximum(1, 1 / scale), scale.like(1)));
}

Tensor resize(const Node &n) {
  // Some old exporters write "bilinear".
  size_t mode = n.choice("mode", {"nearest", "linear", "cubic", "bilinear"});
  Filter filter{mode == 3 ? Filter::Kind::Linear : static_cast<Filter::Kind>(mode)};
  bool isNearest = filter.kind == Filter::Kind::Nearest;
  Mapping mapping = Mapping::Asymmetric;
  if (n.has("coordinate_transformation_mode")) {
    filter.slope = n.real("cubic_coeff_a");
    mapping = static_cast<Mapping>(
        n.choice("coordinate_transformation_mode",
                 {"asymmetric", "half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
                  "tf_half_pixel_for_nn", "align_corners", "tf_crop_and_resize"}));
  }

  Tensor x = n[0];
  Optional isInside;
  std::vector<Resized> axes = resizedAxes(n);
  std::vector<AxisPositions> sampled;
  for (auto [i, along] : llvm::enumerate(axes)) {
    if (mapping != Mapping::Crop && along.scalesBy(1))
      continue;
    if (!isNonNegative(along.from - 1))
      n.graph().require(along.from * along.to - along.to, "an empty axis cannot be enlarged");
    if (auto factor = isNearest ? wholeFactor(n, along, mapping) : std::nullopt) {
      x = repeat(x, along.axis, *factor);
      continue;
    }
    Tensor at = positionsOf(n.graph(), along, mapping);
    if (mapping == Mapping::Crop) {
      Tensor bounds =
          take(reshape(cast(n[1], kFloat64), {2, std::ssize(axes)}), 1, static_cast<int64_t>(i), 1);
      Tensor start = reshape(take(bounds, 0, 0, 1), {}), end = reshape(take(bounds, 0, 1, 1), {});
      Tensor last = at.likeSize(along.from - 1);
      at = start * last + at * (end - start);
      Tensor fits = alongAxis((0 <= at) & (at <= last), along.axis, x.rank());
      isInside = isInside ? *isInside & fits : fits;
    }
    sampled.push_back({along.axis, isNearest ? nearest(n, at, along) : at,
                       isNearest ? std::nullopt : stretchOf(n, along)});
  }
  x = resampleAt(x, sampled, filter, n.flag("exclude_outside"));
  return isInside ? where(*isInside, x, n.scalar("extrapolation_value")) : x;
}

} // namespace

AdapterTable onnxResize() { return {{"Resize", resize}, {"Upsample", resize}}; }

} // namespace opweave::ops
