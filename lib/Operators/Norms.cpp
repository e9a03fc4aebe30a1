#include "opweave/Operators/Norms.h"

#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// Exporters write a group norm as an instance norm of [N, C, ...] reshaped to [N, groups, -1].
std::optional<Tensor> beforeGrouping(Tensor x) {
  auto grouping = x.value().getDefiningOp<weave::ReshapeOp>();
  if (!grouping || x.rank() != 3 || !x.size(1).isConstant() || x.size(1) == 0)
    return std::nullopt;
  Tensor image(x.graph(), grouping.getInput());
  return image.rank() >= 3 && image.size(0) == x.size(0) && mod(image.size(1), x.size(1)) == 0
             ? std::optional(image)
             : std::nullopt;
}

} // namespace

Tensor lpNorm(Tensor x, int64_t p, const std::function<Tensor(Tensor)> &total) {
  if (p < 1)
    fail("P must be at least 1");
  auto exponent = static_cast<double>(p);
  return p == 1 ? total(abs(x))
                : power(total(power(abs(x), x.like(exponent))), x.like(1 / exponent));
}

Tensor inverseRootMeanSquare(Tensor x, const Axes &axes, double epsilon) {
  return 1 / sqrt(mean(x * x, axes) + epsilon);
}

Tensor standardizeGroups(Tensor x, int64_t groups, double epsilon) {
  if (groups < 1 || (x.size(1).isConstant() && mod(x.size(1), groups) != 0))
    fail("{} groups do not divide {} channels", groups, x.size(1).str());
  Dim channels = floorDiv(x.size(1), groups);
  Dim count = channels * product(std::span(x.shape()).subspan(2));
  // A group may lie in short runs, as with channels last. Its lines, summed first, fill whole
  // vectors in any layout, and are work for many threads.
  auto meanOf = [&](Tensor values) {
    Tensor lines = x.rank() > 2 ? sum(values, {-1}) : values;
    Shape shape = lines.shape();
    shape[1] = channels;
    shape.insert(shape.begin() + 1, groups);
    return sum(reshape(lines, shape), axesFrom(2, x.rank() + 1)) / x.likeSize(count);
  };
  auto forEachChannel = [&](Tensor ofGroups) {
    Shape shape = ofGroups.shape();
    shape[2] = channels;
    Tensor stored = materialize(broadcastTo(ofGroups, shape));
    shape.erase(shape.begin() + 1);
    shape[1] = x.size(1);
    return reshape(stored, shape);
  };
  Tensor center = forEachChannel(meanOf(x));
  // With the same sign, the two kernels below would share this difference through memory.
  Tensor distance = center - x;
  return (x - center) * forEachChannel(1 / sqrt(meanOf(distance * distance) + epsilon));
}

Tensor instanceNorm(Tensor x, Tensor scale, Tensor bias, double epsilon) {
  std::optional<Tensor> image = beforeGrouping(x);
  Tensor y = image ? standardizeGroups(*image, x.size(1).constant(), epsilon)
                   : standardize(x, axesFrom(2, x.rank()), epsilon).values;
  auto perChannel = [&](Tensor vector) {
    vector = broadcastTo(reshape(vector, {product(vector.shape())}), {x.size(1)});
    return alongAxis(image ? repeat(vector, 0, floorDiv(y.size(1), x.size(1))) : vector, 1,
                     y.rank());
  };
  return reshape(y * perChannel(scale) + perChannel(bias), x.shape());
}

Tensor logProbabilities(Tensor x, const Axes &axes) {
  Tensor shifted = x - reduce(weave::Function::Max, x, axes), isLargest = equal(shifted, 0);
  // The ones are counted apart. There, `shifted` is exp(shifted) - 1 in value and in gradient.
  Tensor rest = sum(where(isLargest, shifted, exp(shifted)), axes);
  return shifted - log1p(sum(cast(isLargest, x.element()), axes) - 1 + rest);
}

} // namespace opweave::ops
