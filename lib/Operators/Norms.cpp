#include "opweave/Operators/Norms.h"

#include "opweave/Support/Error.h"

namespace opweave::ops {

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
  Shape shape = x.shape();
  shape[1] = floorDiv(shape[1], groups);
  shape.insert(shape.begin() + 1, groups);
  return reshape(standardize(reshape(x, shape), axesFrom(2, x.rank() + 1), epsilon).values,
                 x.shape());
}

Tensor logProbabilities(Tensor x, const Axes &axes) {
  Tensor shifted = x - reduce(weave::Function::Max, x, axes), isLargest = equal(shifted, 0);
  // The ones are counted apart. There, `shifted` is exp(shifted) - 1 in value and in gradient.
  Tensor rest = sum(where(isLargest, shifted, exp(shifted)), axes);
  return shifted - log1p(sum(cast(isLargest, x.element()), axes) - 1 + rest);
}

} // namespace opweave::ops
