// Products that trade multiplications for additions against the interpreter, and their guards.
#include "Layers.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using namespace ops;

const Form kIsTraded = anyKernel([](weave::FusionOp fusion) {
  return fusion.getContraction() && fusion.getContraction()->hasAttr("traded");
});

TEST(Traded, Matmuls) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) {
        Dim rows = m.oneIn(2) ? m.size({1, 2, 3, 5, 7, 13, 19, 73}) : m.size({35, 49, 50, 131});
        int64_t depth = m.pick({192, 260, 332, 1152});
        Tensor x = m.input({1, rows, depth});
        x = m.oneIn(3) ? maximum(x * perChannel(m, x, 2), 0) : x;
        Tensor weights = m.constant({depth, m.pick({221, 240, 253})});
        return Outputs{withEpilogue(m, matmul(x, weights), 2)};
      },
      kIsTraded, 5);
}

TEST(Traded, Convolutions) {
  for (const Window &window : {Window{{1, 1}, {2, 2}, {1, 1}, {0, 0}, {0, 0}},
                               Window{{2, 2}, {2, 2}, {1, 1}, {1, 0}, {0, 1}},
                               Window{{3, 1}, {2, 2}, {2, 1}, {2, 0}, {2, 0}}})
    expectFormMatchesInterpreter(
        [&](ModelBuilder &m) {
          int64_t channels = window.sizes[0] == 1 ? 260 : 100;
          Tensor x = m.input({m.size({1, 2}), channels, 16, 11});
          x = m.oneIn(2) ? pointwise(m, x, channels) : x;
          Tensor weights = m.constant({253, channels, window.sizes[0], window.sizes[1]});
          return Outputs{withEpilogue(m, conv(x, weights, 1, window), 1)};
        },
        kIsTraded, 1);
}

/// The partial sums of all columns would not fit on the stack.
TEST(Traded, TakesManyPanelsInPasses) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) {
        return Outputs{matmul(m.input({24, 1032}), m.constant({1032, 3100}))};
      },
      kIsTraded, 1);
}

constexpr int64_t kRows = 48, kDepth = 256, kColumns = 256;

/// Changes a random element, whose row and column are given.
using Change = std::function<double(double x, int64_t row, int64_t column)>;

HostTensor matrix(ModelBuilder &m, int64_t rows, int64_t columns, const Change &change) {
  std::vector<double> values;
  for (int64_t i = 0; i < rows * columns; ++i) {
    double x = static_cast<double>(m.between(-999'999, 999'999)) / 1e6;
    values.push_back(change ? change(x, i / columns, i % columns) : x);
  }
  return HostTensor::of(kFloat32, {rows, columns}, values);
}

/// The first rows and columns are also outputs of their own, so that each must be accurate.
void expectAccurate(const Change &inInput, const Change &inWeights, const Form &form = kIsTraded) {
  expectFormMatchesInterpreter(
      [&](ModelBuilder &m) {
        Tensor x = m.input({kRows, kDepth});
        for (std::vector<HostTensor> &inputs : m.runs)
          inputs[0] = matrix(m, kRows, kDepth, inInput);
        Tensor y = matmul(x, m.graph.constant(matrix(m, kDepth, kColumns, inWeights)));
        Outputs outputs{y};
        for (int64_t i = 0; i < 3; ++i)
          outputs.insert(outputs.end(), {slice(y, 0, i, i + 1), slice(y, 1, i, i + 1)});
        return outputs;
      },
      form, 1);
}

TEST(Traded, ScalesRowsAndColumnsOfAnySize) {
  constexpr std::array kRowScales{1e-9, 1e9, 1e-3, 1.0}, kColumnScales{1e6, 1e-12, 0.0, 1.0};
  expectAccurate([&](double x, int64_t row, int64_t) { return x * kRowScales[row % 4]; },
                 [&](double x, int64_t, int64_t column) { return x * kColumnScales[column % 4]; });
}

TEST(Traded, TakesRowsWhoseSquaresOverflowOrVanish) {
  constexpr std::array kScales{1e37, 1e-25, 0.0};
  expectAccurate([&](double x, int64_t row, int64_t) { return row < 3 ? x * kScales[row] : x; },
                 [](double x, int64_t, int64_t) { return x * 1e-3; });
}

TEST(Traded, KeepsNanAndInfInTheirRows) {
  expectAccurate(
      [](double x, int64_t row, int64_t k) {
        return k != 5 || row % 16 > 1 ? x : row % 2 == 0 ? INFINITY : NAN;
      },
      {});
}

TEST(Traded, NoticesLargeChannelsWithSmallWeights) {
  expectAccurate([](double x, int64_t, int64_t k) { return k < 2 ? x * 1e6 : x; },
                 [](double x, int64_t k, int64_t) { return k < 2 ? x * 1e-6 : x; });
}

TEST(Traded, NoticesOneRowThatOnlyIgnoredChannelsMakeLarge) {
  expectAccurate([](double x, int64_t row, int64_t k) { return row == 1 && k >= 8 ? x * 1e-6 : x; },
                 [](double x, int64_t k, int64_t) { return k < 8 ? 0 : x; });
}

TEST(Traded, LeavesWeightsThatAreNotFinite) {
  expectAccurate(
      {}, [](double x, int64_t k, int64_t column) { return k == 3 && column == 1 ? INFINITY : x; },
      std::not_fn(kIsTraded));
}

/// Each band reads a few channels, and the bands differ widely in size.
TEST(Traded, LeavesFilterBanks) {
  expectAccurate([](double x, int64_t, int64_t k) { return std::abs(x) * (k % 16 < 8 ? 1e-9 : 1); },
                 [](double x, int64_t k, int64_t band) { return k / 2 == band ? std::abs(x) : 0; },
                 std::not_fn(kIsTraded));
}

} // namespace
} // namespace opweave::test
