#include "opweave/Operators/Scans.h"

#include "opweave/Support/Error.h"

namespace opweave::ops {

Tensor scanByDoubling(Tensor x, int64_t axis, const std::function<Tensor(Tensor, Tensor)> &combine,
                      Optional segments) {
  Dim size = x.size(axis);
  if (!size.isConstant())
    fail("the size {} must be known at compile time; fix it with --shape", size.str());
  for (int64_t distance = 1; distance < size.constant(); distance *= 2) {
    auto earlier = [&](Tensor y) {
      return padAxis(take(y, axis, 0, size - distance), axis, distance, 0);
    };
    Tensor joins = static_cast<double>(distance) <= positionsAlong(x, axis);
    if (segments)
      joins = joins & equal(earlier(*segments), *segments);
    // Fused, each pass would compute the one before it twice.
    x = materialize(where(joins, combine(earlier(x), x), x));
  }
  return x;
}

Tensor logCumSumExp(Tensor x, int64_t axis) {
  return scanByDoubling(x, axis, [](Tensor a, Tensor b) {
    // Equal infinities have no difference.
    return maximum(a, b) + log1p(exp(where(equal(a, b), a.like(0), -abs(a - b))));
  });
}

} // namespace opweave::ops
