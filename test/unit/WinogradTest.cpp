// Convolutions by Winograd's method, against the interpreter.
#include "Layers.h"
#include "opweave/Dialect/KernelForms.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using namespace ops;
using weave::FusionOp;

Form hasWinograd(const std::function<bool(FusionOp)> &predicate = {}) {
  return anyKernel([=](FusionOp fusion) {
    return weave::isWinograd(fusion.getContraction()) && (!predicate || predicate(fusion));
  });
}

bool storesTransformedWeights(FusionOp fusion) {
  return fusion.getBody()->getArguments().back().use_empty();
}

Tensor convolveByConstant(ModelBuilder &m, Tensor x, int64_t groups, int64_t outputsPerGroup,
                          const Window &window) {
  Shape filter{groups * outputsPerGroup, floorDiv(x.size(1), groups)};
  llvm::append_range(filter, window.sizes);
  return withEpilogue(m, conv(x, m.constant(filter), groups, window), 1);
}

Tensor image(ModelBuilder &m, int64_t channels) {
  return m.input({m.size({1, 2}), channels, m.size({9, 12, 14}), m.size({11, 16, 17})});
}

TEST(Winograd, AnyWindowAndGroups) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Window window;
        for (int64_t size : m.pick<Sizes>({{3, 3}, {3, 3}, {5, 5}, {4, 3}, {5, 1}, {2, 4}})) {
          window.sizes.push_back(size);
          window.strides.push_back(1);
          window.dilations.push_back(size <= 3 ? m.pick({1, 1, 2, 3}) : 1);
          window.before.emplace_back(m.between(0, size / 2));
          window.after.emplace_back(m.between(0, size / 2));
        }
        int64_t groups = m.pick({1, 1, 2});
        return {convolveByConstant(m, image(m, groups * m.pick({31, 32, 35})), groups,
                                   m.pick({31, 48, 49}), window)};
      },
      hasWinograd(), 2);
}

TEST(Winograd, OneAxis) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = m.input({m.size(kFew), m.pick({64, 77}), m.size({97, 130})});
        return {convolveByConstant(m, x, 1, m.pick({63, 96}), sameWindow(m.pick({3, 5}), 1))};
      },
      hasWinograd(), 1);
}

// The prologue does not keep 0 as it is, so padding must come after it.
TEST(Winograd, PrologueAndConcatInPlace) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = pointwise(m, m.input({m.size({1, 2}), 8, 13, 14}), m.pick({32, 37}));
        Tensor y = concat(Outputs{x, x * x}, 1);
        y = convolveByConstant(m, relu(y + perChannel(m, y, 1)) + 1, 1, 32, sameWindow(3, 2));
        return {pointwise(m, concat(Outputs{x, y}, 1), 8), y * 2};
      },
      hasWinograd([](FusionOp fusion) { return weave::hasStagedInput(fusion.getContraction()); }),
      1);
}

TEST(Winograd, PictureWithStride) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Shape shape{m.size({1, 2}), m.pick({3, 3, 4, 5}), m.size({37, 40}), m.size({57, 69})};
        Window window = sameWindow(m.pick({6, 7, 7}), 2);
        window.strides = {m.pick({1, 2, 2}), 2};
        return {convolveByConstant(m, stridedInput(m, shape) + 1, 1, m.pick({47, 64}), window)};
      },
      hasWinograd(), 1);
}

TEST(Winograd, SeveralBlocksOfDepth) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        return {convolveByConstant(m, m.input({1, m.pick({531, 544}), 18, 15}), 1, 19,
                                   sameWindow(3, 2))};
      },
      hasWinograd(storesTransformedWeights), 1);
}

TEST(Winograd, WeightsTransformedInRegisters) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = m.input({1, m.pick({144, 163}), m.pick({7, 8}), m.pick({7, 8})});
        return {convolveByConstant(m, x, 1, m.pick({128, 135}), sameWindow(3, 2))};
      },
      hasWinograd(std::not_fn(storesTransformedWeights)), 1);
}

} // namespace
} // namespace opweave::test
