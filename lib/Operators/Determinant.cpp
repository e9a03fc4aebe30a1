#include "opweave/Operators/Determinant.h"

#include "opweave/Support/Error.h"

namespace opweave::ops {

Tensor determinant(Tensor x) {
  constexpr int64_t kMaxSize = 64;
  Dim size = x.size(-1);
  if (size != x.size(-2) || !size.isConstant() || size.constant() > kMaxSize)
    fail("it needs square matrices of a fixed size, at most {}, and not {}", kMaxSize,
         str(x.shape()));
  Tensor result = broadcastTo(x.like(1), Shape(x.shape().begin(), x.shape().end() - 2));
  for (int64_t rest = size.constant() - 1; rest >= 0; --rest) {
    // The row with the largest first element changes places with the first row.
    Tensor best = argExtreme(weave::Function::Max, abs(take(x, -1, 0, 1)), {-2}, false);
    Tensor first = take(x, -2, 0, 1);
    Tensor row = gatherElements(x, broadcastTo(best, first.shape()), -2);
    Tensor pivot = take(row, -1, 0, 1);
    result = result * squeeze(where(equal(best, 0), pivot, -pivot), {-2, -1});
    Tensor others = take(where(equal(positionsAlong(x, -2), best), first, x), -2, 1, rest);
    Tensor factors = where(equal(pivot, 0), pivot, take(others, -1, 0, 1) / pivot);
    x = materialize(take(others - factors * row, -1, 1, rest));
  }
  return result;
}

Tensor adjugate(Tensor x) {
  if (x.size(-1) != x.size(-2))
    fail("the matrices of {} must be square", x.type().describe());
  if (x.size(-1) == 1)
    return broadcastTo(x.like(1), x.shape());
  Tensor all = x.graph().iota(x.size(-1)), kept = x.graph().iota(x.size(-1) - 1);
  Tensor others = kept + cast(unsqueeze(all, {1}) <= kept, kInt64);
  Tensor minors = moveAxis(gatherAt(gatherAt(x, others, -2), others, -1), -2, -4);
  return determinant(minors) * cast(1 - ((unsqueeze(all, {1}) + all) & 1) * 2, x.element());
}

} // namespace opweave::ops
