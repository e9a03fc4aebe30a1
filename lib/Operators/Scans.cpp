#include "opweave/Operators/Scans.h"

#include "opweave/Operators/ControlFlow.h"

namespace opweave::ops {

Tensor scanByDoubling(Tensor x, int64_t axis, const std::function<Tensor(Tensor, Tensor)> &combine,
                      Optional segments) {
  Dim size = x.size(axis);
  auto pass = [&](Tensor totals, Tensor distance, const std::function<Tensor(Tensor)> &earlier) {
    Tensor joins = distance <= positionsAlong(x, axis);
    if (segments)
      joins = joins & equal(earlier(*segments), *segments);
    return where(joins, combine(earlier(totals), totals), totals);
  };
  Graph &graph = x.graph();
  if (!size.isConstant())
    return loop(graph, {}, 1 < graph.size(size), {x}, [&](Tensor number, const Tensors &totals) {
      Tensor distance = 1 << number, from = maximum(graph.iota(size) - distance, 0);
      return Turn{distance * 2 < graph.size(size),
                  {pass(totals[0], distance, [&](Tensor y) { return gatherAt(y, from, axis); })}};
    })[0];
  for (int64_t distance = 1; distance < size.constant(); distance *= 2)
    // Fused, each pass would compute the one before it twice.
    x = materialize(pass(x, graph.size(distance), [&](Tensor y) {
      return padAxis(take(y, axis, 0, size - distance), axis, distance, 0);
    }));
  return x;
}

Tensor logCumSumExp(Tensor x, int64_t axis) {
  return scanByDoubling(x, axis, [](Tensor a, Tensor b) {
    // Equal infinities have no difference.
    return maximum(a, b) + log1p(exp(where(equal(a, b), a.like(0), -abs(a - b))));
  });
}

} // namespace opweave::ops
