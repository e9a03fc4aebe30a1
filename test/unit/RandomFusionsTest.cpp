// Each form of kernel that the graph passes make, against the interpreter.
#include "Layers.h"
#include "opweave/Dialect/KernelForms.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using namespace ops;
using weave::FusionOp;

const Sizes kChannels{1, 3, 8, 16, 17, 35};

template <typename Op>
Form hasPrologueOf() {
  return anyKernel([](FusionOp fusion) {
    mlir::Operation *contraction = fusion.getContraction();
    return llvm::isa_and_present<Op>(contraction) && !feederOf(fusion) &&
           weave::hasStagedInput(contraction);
  });
}

const Form kHasConcatInPlace = anyKernel(
    [](FusionOp fusion) { return fusion.getAlias() && !fusion.getOps<weave::ConcatOp>().empty(); });

/// A batch norm, a scale for each item's channels, or a mix of two tensors. None keeps 0 as it is,
/// so padding must come after it.
Tensor prologue(ModelBuilder &m, Tensor x, int64_t channelAxis) {
  x = x.element().isFloat() ? x : cast(x, kFloat32);
  Shape gate(x.rank(), 1);
  gate[0] = x.size(0);
  gate[channelAxis] = x.size(channelAxis);
  switch (m.between(0, 3)) {
  case 0:
    x = x * perChannel(m, x, channelAxis);
    return relu(x + perChannel(m, x, channelAxis));
  case 1:
    return x * m.input(gate, x.element()) + 1;
  case 2:
    return maximum(flip(x, m.between(0, x.rank() - 1)), stridedInput(m, x.shape(), x.element())) -
           2;
  default:
    return (x - 3) / 4;
  }
}

Tensor prologueOfImage(ModelBuilder &m, int64_t axes) {
  ElementType type = m.oneIn(4) ? *findElementType(OPWEAVE_UINT8) : kFloat32;
  return prologue(m, smallImage(m, m.pick(kChannels), axes, type), 1);
}

/// Makes `x` lie between two kernels, where its layout is free.
Tensor read(ModelBuilder &m, Tensor x) {
  switch (m.between(0, 4)) {
  case 0:
    return mean(x, axesFrom(2, x.rank()));
  case 1:
    return convolve(m, x, x.size(1).constant(), 1, sameWindow(3, x.rank() - 2));
  case 2:
    return convolve(m, x, 1, m.pick(kChannels), sameWindow(3, x.rank() - 2));
  case 3:
    return maxPool(x, sameWindow(3, x.rank() - 2));
  default:
    return pointwise(m, x, m.pick(kChannels));
  }
}

Tensor sometimesRead(ModelBuilder &m, Tensor x) { return m.oneIn(2) ? read(m, x) : x; }

TEST(RandomFusions, PrologueOfPointwiseConvolution) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = prologueOfImage(m, m.between(1, 3));
        return {sometimesRead(m, pointwise(m, x, m.pick(kTails)))};
      },
      hasPrologueOf<weave::ConvOp>(), 4);
}

TEST(RandomFusions, PrologueOfConvolutionWithTaps) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = prologueOfImage(m, m.between(1, 3));
        Window window = randomWindow(m, x.rank() - 2);
        return {convolve(m, x, 1, m.pick(kTails), window)};
      },
      hasPrologueOf<weave::ConvOp>(), 4);
}

// These have several blocks of rows or of depth, or several panels, and work for two threads.
TEST(RandomFusions, PrologueOfLargeConvolution) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        auto [channels, side, outputs] =
            m.pick<std::array<int64_t, 3>>({{3, 57, 17}, {8, 23, 131}, {390, 11, 7}, {67, 19, 17}});
        Tensor x = prologue(m, m.input({m.size(kFew), channels, side, m.pick({9, side})}), 1);
        Window window = sameWindow(m.pick({1, 3, 3}), 2);
        window.strides = {m.between(1, 3), m.between(1, 2)};
        return {convolve(m, x, 1, outputs, window)};
      },
      hasPrologueOf<weave::ConvOp>(), 2);
}

TEST(RandomFusions, PrologueOfMatmul) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Shape shape{m.size(kFew), m.size(kTails), m.pick({1, 7, 16, 33, 67, 521})};
        Tensor x = prologue(m, stridedInput(m, shape), 2);
        x = m.pick(Outputs{x, x, flatten(x, 2), transpose(x, {1, 0, 2})});
        Shape right{x.size(-1), m.size(kTails)};
        if (x.rank() == 3 && m.oneIn(3))
          right.insert(right.begin(), x.size(0));
        return {withEpilogue(m, matmul(x, m.weights(right)), x.rank() - 1)};
      },
      hasPrologueOf<weave::MatmulOp>(), 4);
}

Outputs expansion(ModelBuilder &m, Tensor x, int64_t channels) {
  Tensor wide = pointwise(m, x, channels);
  Tensor y = convolve(m, wide, channels, 1, randomWindow(m, x.rank() - 2));
  return m.oneIn(4) ? Outputs{y, tanh(y)} : Outputs{sometimesRead(m, y)};
}

const Form kHasFeeder = anyKernel([](FusionOp fusion) { return feederOf(fusion) != nullptr; });

TEST(RandomFusions, PointwiseIntoDepthwise) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) {
        Tensor x = smallImage(m, m.pick(kChannels), m.pick({2, 2, 3}));
        return expansion(m, x, m.pick(kTails));
      },
      kHasFeeder, 4);
}

// No cache that a band may take holds a whole panel of these.
TEST(RandomFusions, PointwiseIntoDepthwiseInSeveralBands) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) {
        Tensor x = m.input({m.size({1, 2}), m.pick({3, 8}), m.pick({61, 64}), m.pick({67, 80})});
        return expansion(m, x, m.pick({17, 35}));
      },
      kHasFeeder, 2);
}

TEST(RandomFusions, SumsOfDepthwiseLines) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        int64_t channels = m.pick({8, 17, 35}), axes = m.pick({2, 2, 3});
        Tensor x = smallImage(m, channels, axes);
        x = m.oneIn(2) ? pointwise(m, x, channels) : x;
        Tensor y = convolve(m, x, channels, 1, randomWindow(m, axes));
        y = m.oneIn(2) ? y * sigmoid(y) : y;
        Tensor gate = mean(y, axesFrom(2, y.rank()));
        return {m.oneIn(4) ? gate : pointwise(m, y * sigmoid(gate), m.pick(kTails))};
      },
      anyKernel([](FusionOp fusion) {
        return fusion.getContraction() && !fusion.getOps<weave::ReduceOp>().empty();
      }),
      3);
}

TEST(RandomFusions, IntegersThroughTheCache) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        ElementType byte = *findElementType(OPWEAVE_INT8);
        Tensor x = smallImage(m, m.pick(kChannels), 2, byte);
        auto layer = [&](int64_t outputs, int64_t groups, int64_t taps) {
          Tensor filter = m.weights({outputs, floorDiv(x.size(1), groups), taps, taps}, byte);
          Tensor sums = integerConv(x, x.like(3), filter, {}, groups, sameWindow(taps, 2));
          return cast(sums % 100, byte);
        };
        int64_t channels = m.pick(kTails);
        x = layer(channels, 1, 1);
        return {layer(channels, m.oneIn(2) ? channels : 1, 3)};
      },
      anyKernel([](FusionOp fusion) {
        return fusion.getContraction() && weave::hasStagedInput(fusion.getContraction());
      }),
      2);
}

TEST(RandomFusions, SeveralOutputs) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = smallImage(m, m.pick(kChannels), m.between(1, 2));
        Tensor y = m.oneIn(4) ? matmul(x, m.weights({x.size(-1), m.pick(kTails)})) : read(m, x);
        Tensor z = relu(y * perChannel(m, y, 1)) + m.input(y.shape());
        Outputs outputs{sometimesRead(m, y), sometimesRead(m, z)};
        if (m.oneIn(2))
          outputs.push_back(m.pick(Outputs{z < y, cast(z * 16, kInt64), flatten(z - y, 1), z}));
        return outputs;
      },
      anyKernel([](FusionOp fusion) { return fusion.getNumResults() > 1; }), 3);
}

TEST(RandomFusions, ChannelShuffle) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        int64_t half = m.pick(kTails);
        Tensor x = smallImage(m, 2 * half, m.between(1, 2));
        for (int64_t blocks = m.between(1, 2); blocks > 0; --blocks) {
          Outputs halves = split(x, 1, {half, half});
          int64_t changed = m.between(0, 1);
          Window window = sameWindow(m.pick({1, 1, 3}), x.rank() - 2);
          halves[changed] = m.oneIn(4) ? convolve(m, halves[changed], half, 1, window)
                                       : convolve(m, halves[changed], 1, half, window);
          if (m.oneIn(3))
            halves[1 - changed] = m.oneIn(2) ? pointwise(m, x, half) : relu(halves[1 - changed]);
          x = shuffleChannels(concat(halves, 1), 1, m.oneIn(8) ? half : 2);
        }
        return {sometimesRead(m, x)};
      },
      anyKernel([](FusionOp fusion) {
        return fusion.getContraction() && !fusion.getOps<weave::ConcatOp>().empty();
      }),
      3);
}

TEST(RandomFusions, DenseBlock) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = smallImage(m, 3, m.between(1, 2));
        Outputs pieces{pointwise(m, x, m.pick(kChannels))};
        bool nests = m.oneIn(2);
        for (int64_t layers = m.between(2, 3); layers > 0; --layers) {
          Tensor joined = concat(pieces, 1), input = prologue(m, joined, 1);
          if (nests)
            pieces = {joined};
          pieces.insert(m.oneIn(5) ? pieces.begin() : pieces.end(),
                        pointwise(m, input, m.pick(kChannels)));
        }
        return {read(m, concat(pieces, 1))};
      },
      kHasConcatInPlace, 3);
}

TEST(RandomFusions, ConcatsOfSharedPieces) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        int64_t axis = m.pick({0, 1, 1, 1, 2, 3}), channels = m.pick(kChannels);
        Tensor x = m.input({axis == 0 ? 2 : m.size({1, 2}), channels, 3, m.pick({1, 5, 8})});
        Outputs pieces{x, relu(x)}, outputs;
        for (int i = 0; i < 3; ++i)
          pieces.push_back(pointwise(m, x, axis == 1 ? m.pick(kChannels) : channels));
        for (int64_t concats = m.between(1, 3); concats > 0; --concats) {
          Outputs some;
          int64_t next = m.between(0, std::ssize(pieces) - 1);
          for (int64_t count = m.between(2, 3); count > 0; --count)
            some.push_back(m.oneIn(4) ? m.pick(pieces) : pieces[next++ % pieces.size()]);
          pieces.push_back(concat(some, axis));
          outputs.push_back(read(m, pieces.back()));
        }
        // One more reader, which may need a piece or a whole in some exact layout.
        Tensor y = m.pick(pieces);
        Tensor left = m.input({5, y.size(2)});
        outputs.push_back(m.pick(Outputs{y, flatten(y, 1), matmul(left, y),
                                         cumulative(weave::Function::Add, y, 1, false, false)}));
        return outputs;
      },
      kHasConcatInPlace, 5);
}

TEST(RandomFusions, ConcatsOfProducts) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        int64_t axis = m.between(0, 1), columns = m.pick(kTails);
        Tensor x = m.input({axis == 0 ? m.pick(kShort) : m.size(kShort), m.pick(kTails)});
        Outputs pieces;
        for (int64_t count = m.between(2, 3); count > 0; --count)
          pieces.push_back(withEpilogue(
              m, matmul(x, m.weights({x.size(1), axis == 0 ? columns : m.pick(kTails)})), 1));
        Tensor whole = concat(pieces, axis), y = m.oneIn(2) ? whole : m.pick(pieces);
        Tensor other =
            m.pick(Outputs{matmul(m.input({3, y.size(0)}), y), flatten(y, 0), -y,
                           softmax(flatten(y, 0), {1}), concat(Outputs{y, y}, 1 - axis)});
        return {matmul(whole, m.weights({whole.size(1), m.pick(kTails)})), other};
      },
      kHasConcatInPlace, 4);
}

TEST(RandomFusions, Siblings) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        bool isConv = m.oneIn(2), activates = m.oneIn(2);
        Tensor x = isConv ? smallImage(m, m.pick(kChannels), 2)
                          : m.input({m.size(kFew), m.size(kShort), m.pick(kTails)});
        int64_t axis = isConv ? 1 : 2, taps = m.pick({1, 3});
        Outputs outputs;
        for (int64_t count = m.between(2, 3); count > 0; --count) {
          int64_t channels = m.pick(kChannels);
          auto constant = [&] {
            return alongAxis(m.constant({m.oneIn(4) ? 1 : channels}), axis, x.rank());
          };
          Tensor y = isConv ? conv(x, m.constant({channels, x.size(1), taps, taps}), 1,
                                   sameWindow(taps, 2))
                            : matmul(x, m.constant({x.size(2), channels}));
          y = m.oneIn(3) ? y : y + constant();
          y = m.oneIn(3) ? y * constant() : y;
          y = activates ? leakyRelu(y, constant()) : y;
          outputs.push_back(isConv ? pointwise(m, y, 7) : matmul(y, m.weights({channels, 7})));
        }
        return outputs;
      },
      anyKernel([](FusionOp fusion) { return !fusion.getOps<weave::SliceOp>().empty(); }), 4);
}

TEST(RandomFusions, ViewsIntoConvolutions) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = smallImage(m, m.pick({8, 17, 35}), 2);
        x = m.oneIn(2) ? pointwise(m, x, m.pick({16, 35})) : x;
        for (int64_t steps = m.between(1, 2); steps > 0; --steps) {
          Shape twice = x.shape();
          twice[0] = 2;
          x = m.pick(Outputs{slice(x, 1, m.between(1, 3), 1000), slice(x, 1, 0, 1000, 2),
                             flip(x, m.between(0, 3)), transpose(x, {0, 1, 3, 2}),
                             slice(x, m.between(2, 3), 1, 1000, m.between(1, 2)),
                             broadcastTo(take(x, 0, 0, 1), twice)});
        }
        Window window = sameWindow(m.pick({1, 3}), 2);
        window.strides = {m.between(1, 2), m.between(1, 2)};
        int64_t groups = m.oneIn(3) ? x.size(1).constant() : 1;
        return {convolve(m, x, groups, groups > 1 ? m.between(1, 2) : m.pick(kTails), window)};
      },
      anyKernel([](FusionOp fusion) {
        auto conv = llvm::dyn_cast_if_present<weave::ConvOp>(fusion.getContraction());
        return conv && weave::isView(conv.getInput().getDefiningOp());
      }),
      4);
}

/// As an exporter of channels-last models writes it, with transposes around each convolution.
TEST(RandomFusions, SunkViews) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = m.input({m.size(kFew), m.pick({2, 5}), m.pick({3, 8}), m.pick(kChannels)});
        auto layer = [&](Tensor input) {
          Tensor filter = m.weights({m.pick(kChannels), input.size(3), 3, 3});
          Tensor y = conv(transpose(input, {0, 3, 1, 2}), filter, 1, sameWindow(3, 2));
          return tanh(withEpilogue(m, transpose(y, {0, 2, 3, 1}), 3));
        };
        Tensor y = layer(x);
        y = m.pick(Outputs{concat(Outputs{x, y}, 3), concat(Outputs{y, -y}, m.between(0, 2)),
                           pad(y, {0, 1, 0, 0}, {0, 0, 2, 0}, y.like(0.5 * m.oneIn(2)))});
        y = layer(y);
        Tensor rows = flatten(m.oneIn(2) ? y : transpose(y, {0, 3, 1, 2}), 1);
        rows = m.oneIn(2) ? rows : rows + m.weights({rows.size(1)});
        return {matmul(rows, m.weights({rows.size(1), m.pick(kTails)}))};
      },
      anyKernel([](FusionOp fusion) {
        auto isTanh = [](weave::ElementwiseOp op) {
          return op.getFunction() == weave::Function::Tanh;
        };
        return fusion.getContraction() &&
               llvm::any_of(fusion.getOps<weave::ElementwiseOp>(), isTanh);
      }),
      3);
}

/// Some function of the image `x` that keeps its batch and its pixels.
Tensor anyLayer(ModelBuilder &m, Tensor x, Tensor other) {
  int64_t channels = x.size(1).constant();
  Axes last = Layout::channelsLast(x.rank()).order(x.rank());
  Axes first = unpermute(identityOrder(x.rank()), last);
  switch (m.between(0, 10)) {
  case 0:
    return concat(Outputs{x, other}, 1);
  case 1:
    return x.shape() == other.shape() ? x + other : x + pointwise(m, other, channels);
  case 2:
    return shuffleChannels(concat(Outputs{x, pointwise(m, other, channels)}, 1), 1, 2);
  case 3:
    return slice(x, 1, channels / 2, channels);
  case 4:
    return prologue(m, x, 1);
  case 5:
    return convolve(m, x, channels, 1, sameWindow(3, x.rank() - 2));
  case 6:
    return x * sigmoid(pointwise(m, mean(x, axesFrom(2, x.rank())), channels));
  case 7:
    x = matmul(transpose(x, last), m.weights({channels, m.pick(kChannels)}, x.element()));
    return transpose(withEpilogue(m, x, x.rank() - 1), first);
  case 8:
    return m.oneIn(2) ? x - mean(x, {1}) : maxPool(x, sameWindow(3, x.rank() - 2));
  default:
    return convolve(m, x, 1, m.pick(kChannels), sameWindow(m.pick({1, 1, 3}), x.rank() - 2)) / 4;
  }
}

TEST(RandomFusions, AllFormsTogether) {
  expectFormMatchesInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Shape shape{m.size({1, 1, 2}), m.pick(kChannels), m.pick({1, 3, 4})};
        if (!m.oneIn(4))
          shape.push_back(m.oneIn(3) ? m.size({1, 5, 17}) : m.pick({1, 5, 17}));
        Outputs values{stridedInput(m, shape, m.oneIn(5) ? kFloat64 : kFloat32)};
        for (int step = 0; step < 7; ++step) {
          Tensor x = m.oneIn(4) ? m.pick(values) : values.back();
          values.push_back(anyLayer(m, x, m.pick(values)));
        }
        Tensor other = m.pick(values);
        other = m.oneIn(2) ? transpose(other, m.permutation(other.rank())) : other;
        return {values.back(), m.oneIn(3) ? flatten(other, 1) : other};
      },
      anyKernel([](FusionOp fusion) { return fusion.getContraction() != nullptr; }), 3);
}

TEST(RandomFusions, EveryOption) {
  expectEveryOptionMatchesInterpreter([](ModelBuilder &m) -> Outputs {
    int64_t channels = m.pick({8, 17});
    Tensor x = prologue(m, m.input({m.size({1, 2}), 3, 5, 7}), 1);
    x = convolve(m, x, 1, channels, sameWindow(3, 2));
    Tensor y = convolve(m, pointwise(m, relu(x - 1), channels), channels, 1, sameWindow(3, 2));
    y = shuffleChannels(concat(Outputs{x, y}, 1), 1, 2);
    y = pointwise(m, concat(Outputs{pointwise(m, y, 9), y}, 1), 16);
    Tensor tokens = tanh(transposeMatrices(reshape(y / 64, {y.size(0), 16, 35})));
    auto projection = [&] { return matmul(tokens, m.constant({16, 7})); };
    Tensor queries = projection(), keys = transposeMatrices(projection());
    return {matmul(softmax(matmul(queries, keys), {-1}), tokens)};
  });
}

} // namespace
} // namespace opweave::test
