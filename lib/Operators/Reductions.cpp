#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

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
  // A GPU's threads cannot exchange single bits.
  if (x.element().isBool())
    return cast(reduce(function, cast(x, kUInt32), axes), kBool);
  return x.graph().create<weave::ReduceOp>(
      x.type(), function, x.value(), Axes(reduced.begin(), reduced.end()), mlir::ValueRange());
}

Tensor sum(Tensor x, const Axes &axes) { return reduce(Function::Add, x, axes); }

Tensor mean(Tensor x, const Axes &axes) {
  Tensor total = sum(x, axes);
  Dim count = 1;
  for (auto [before, after] : llvm::zip(x.shape(), total.shape()))
    count = before == after ? count : count * before;
  return total / x.likeSize(count);
}

Tensor euclideanNorm(Tensor x, const Axes &axes) {
  Tensor squares = sum(x * x, axes);
  return cast(sqrt(x.element().isFloat() ? squares : cast(squares, kFloat64)), x.element());
}

Tensor logSumExp(Tensor x, const Axes &axes) {
  Tensor largest = reduce(Function::Max, x, axes);
  Tensor shift = where(isInfinite(largest, true, true), x.like(0), largest);
  return shift + log(sum(exp(x - shift), axes));
}

Tensor positionsWithin(Tensor x, const Axes &axes) {
  Shape shape(x.rank(), 1);
  for (int64_t axis : axes)
    shape[x.axis(axis)] = x.size(axis);
  return reshape(x.graph().iota(product(shape)), shape);
}

Tensor argExtreme(Function function, Tensor x, const Axes &axes, bool takesLast) {
  Tensor isExtreme = equal(x, reduce(function, x, axes)) | isNan(x);
  Tensor positions = positionsWithin(x, axes);
  Dim count = product(positions.shape());
  // Half as many bits take half as many vectors.
  if (boundsOf(count).high <= INT32_MAX)
    positions = cast(positions, kInt32);
  Tensor neither = positions.likeSize(takesLast ? Dim(0) : count);
  return cast(
      reduce(takesLast ? Function::Max : Function::Min, where(isExtreme, positions, neither), axes),
      kInt64);
}

Tensor hardmax(Tensor x, int64_t axis) {
  return cast(equal(positionsAlong(x, axis), argExtreme(Function::Max, x, {axis}, false)),
              x.element());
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
  Tensor variance = mean(centered * centered, axes),
         inverseDeviation = 1 / sqrt(variance + epsilon);
  return {centered * inverseDeviation, center, variance, inverseDeviation};
}

Tensor localResponseNorm(Tensor x, bool acrossChannels, int64_t size, double alpha, double beta,
                         double bias) {
  if (size < 1)
    fail("its size is {}, and must be positive", size);
  Tensor planes = acrossChannels ? unsqueeze(aroundAxis(x, 1), {1}) : x;
  int64_t width = acrossChannels ? 1 : size;
  Window window{
      {size, width}, {1, 1}, {1, 1}, {(size - 1) / 2, (width - 1) / 2}, {size / 2, width / 2}};
  Tensor squares = reshape(sumPool(planes * planes, window), x.shape());
  return x * exp(-beta * log(bias + alpha / static_cast<double>(size * width) * squares));
}

Tensor batchNorm(Tensor x, Tensor scale, Tensor bias, Tensor mean, Tensor variance,
                 double epsilon) {
  return (x - mean) * (scale / sqrt(variance + epsilon)) + bias;
}

} // namespace opweave::ops
