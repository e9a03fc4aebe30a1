#include "opweave/Operators/Library.h"

#include <set>

namespace opweave::ops {

using weave::Function;

Axes axesFrom(int64_t first, int64_t rank) {
  Axes axes = identityOrder(rank);
  axes.erase(axes.begin(), axes.begin() + std::min(first, rank));
  return axes;
}

Tensor reduce(Function function, Tensor x, const Axes &axes) {
  std::set<int64_t> reduced;
  for (int64_t axis : axes)
    if (x.size(axis) != 1)
      reduced.insert(x.axis(axis));
  if (reduced.empty())
    return x;
  return x.graph().create<weave::ReduceOp>(x.type(), function, x.value(),
                                           Axes(reduced.begin(), reduced.end()));
}

Tensor sum(Tensor x, const Axes &axes) { return reduce(Function::Add, x, axes); }

Tensor mean(Tensor x, const Axes &axes) {
  Tensor total = sum(x, axes);
  Dim count = 1;
  for (auto [before, after] : llvm::zip(x.shape(), total.shape()))
    count = before == after ? count : count * before;
  return total / x.likeSize(count);
}

Tensor argExtreme(Function function, Tensor x, int64_t axis, bool takesLast) {
  Tensor isExtreme = equal(x, reduce(function, x, {axis})) | isNan(x);
  Tensor positions = alongAxis(x.graph().iota(x.size(axis)), axis, x.rank());
  Tensor neither = positions.likeSize(takesLast ? Dim(0) : x.size(axis));
  return reduce(takesLast ? Function::Max : Function::Min, where(isExtreme, positions, neither),
                {axis});
}

Tensor softmax(Tensor x, const Axes &axes) {
  Tensor weights = exp(x - reduce(Function::Max, x, axes));
  return weights * (1 / sum(weights, axes));
}

Tensor logSoftmax(Tensor x, const Axes &axes) {
  Tensor shifted = x - reduce(Function::Max, x, axes);
  return shifted - log(sum(exp(shifted), axes));
}

Standardized standardize(Tensor x, const Axes &axes, double epsilon) {
  Tensor center = mean(x, axes), centered = x - center;
  Tensor inverseDeviation = 1 / sqrt(mean(centered * centered, axes) + epsilon);
  return {centered * inverseDeviation, center, inverseDeviation};
}

Tensor batchNorm(Tensor x, Tensor scale, Tensor bias, Tensor mean, Tensor variance,
                 double epsilon) {
  auto perChannel = [&](Tensor vector) {
    return alongAxis(conform(cast(vector, x.element()), {x.size(1)}), 1, x.rank());
  };
  Tensor factor = perChannel(scale) / sqrt(perChannel(variance) + epsilon);
  return (x - perChannel(mean)) * factor + perChannel(bias);
}

} // namespace opweave::ops
