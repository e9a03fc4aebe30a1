#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {

Tensor matmul(Tensor a, Tensor b) {
  if (a.rank() == 0 || b.rank() == 0)
    fail("a matrix product takes no scalars");
  if (b.rank() == 1)
    return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1)
    return squeeze(matmul(unsqueeze(a, {0}), b), {-2});

  Dim rows = a.size(-2), depth = b.size(-2), columns = b.size(-1);
  a.graph().requireZero(a.size(-1) - depth,
                        fmt::format("cannot combine {} with {}: the inner sizes differ",
                                    str(a.shape()), str(b.shape())));
  auto batchOf = [](Tensor x) { return Shape(x.shape().begin(), x.shape().end() - 2); };
  auto matrices = [](Shape batch, const Dim &height, const Dim &width) {
    batch.insert(batch.end(), {height, width});
    return batch;
  };
  Shape batch = broadcastShapes(batchOf(a), batchOf(b));
  a = broadcastTo(conform(a, matrices(batchOf(a), rows, depth)), matrices(batch, rows, depth));
  // Trailing batch axes that share their weights are simply more rows.
  Shape own = batchOf(b), shared = batch;
  for (; !own.empty() && own.back() == 1; own.pop_back())
    shared.pop_back();
  b = broadcastTo(reshape(b, matrices(own, depth, columns)),
                  matrices(own.empty() ? own : shared, depth, columns));
  return a.graph().create<weave::MatmulOp>(a.type(), a.value(), b.value());
}

Tensor gemm(Tensor a, bool transposesA, Tensor b, bool transposesB, double alpha, Optional c,
            double beta) {
  auto scaled = [](Tensor x, double factor) { return factor == 1 ? x : x * factor; };
  Tensor y =
      scaled(matmul(transposesA ? transposeMatrices(a) : a, transposesB ? transposeMatrices(b) : b),
             alpha);
  return !c || beta == 0 ? y : y + broadcastTo(scaled(*c, beta), y.shape());
}

} // namespace opweave::ops
