// Slices after the layers of a transformer against the interpreter.
#include "Layers.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using namespace ops;

constexpr int64_t kHeads = 2, kHeadSize = 8, kWidth = kHeads * kHeadSize;

Tensor attend(ModelBuilder &m, Tensor x) {
  auto heads = [&] {
    Tensor projected = matmul(x, m.weights({kWidth, kWidth}) * 0.25);
    return transpose(reshape(projected, {x.size(0), x.size(1), kHeads, kHeadSize}), {0, 2, 1, 3});
  };
  Tensor queries = heads(), scores = matmul(queries, transposeMatrices(heads()));
  if (m.oneIn(2))
    scores =
        where(positionsAlong(scores, -1) <= positionsAlong(scores, -2), scores, scores.like(-99));
  return reshape(transpose(matmul(softmax(scores, {-1}), heads()), {0, 2, 1, 3}), x.shape());
}

TEST(HoistSlices, KeepsTheResults) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) {
        Tensor x = m.input({m.size({2, 3}), m.size({3, 7, 17}), kWidth});
        Outputs outputs;
        for (int64_t steps = m.between(1, 4); steps > 0; --steps) {
          Tensor y = m.oneIn(3) ? attend(m, x) : matmul(x, m.weights({kWidth, kWidth}));
          x = tanh(withEpilogue(m, y, 2)) + x;
          if (m.oneIn(3))
            x = x - mean(x, {m.pick({1, 2, 2})});
          if (m.oneIn(8))
            outputs.push_back(m.oneIn(2) ? x : slice(x, 1, 1, 2));
        }
        int64_t axis = m.pick({0, 1, 1, 1, 2});
        Dim start = m.oneIn(2) ? x.size(axis) - 1 : 0;
        outputs.push_back(slice(x, axis, start, start + 1));
        return outputs;
      },
      4);
}

} // namespace
} // namespace opweave::test
