// Compiled graphs against the interpreter, on random shapes that leave tails in every loop.
#include "Layers.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

using namespace ops;
using weave::Function;

ElementType mostlyFloat32(ModelBuilder &m) {
  return m.oneIn(4) ? m.pick<ElementType>({kFloat64, kInt64, *findElementType(OPWEAVE_INT32)})
                    : kFloat32;
}

/// One axis, at any position, is longer than a vector.
Shape randomShape(ModelBuilder &m, int64_t rank) {
  Shape shape;
  for (int64_t axis = 0, longAxis = m.between(0, rank - 1); axis < rank; ++axis)
    shape.push_back(m.size(axis == longAxis ? kTails : kShort));
  return shape;
}

Tensor randomInput(ModelBuilder &m, ElementType type = kFloat32) {
  return m.input(randomShape(m, m.between(1, 4)), type);
}

int64_t anyAxis(ModelBuilder &m, Tensor x) { return m.between(0, x.rank() - 1); }

Axes someAxes(ModelBuilder &m, Tensor x) {
  Axes axes = m.permutation(x.rank());
  axes.resize(m.between(1, x.rank()));
  return axes;
}

Tensor shuffled(ModelBuilder &m, Tensor x) { return transpose(x, m.permutation(x.rank())); }

Tensor randomImage(ModelBuilder &m, int64_t channels, int64_t axes) {
  Shape shape{m.size({1, 1, 2}), channels};
  for (int64_t axis = 0; axis < axes; ++axis)
    shape.push_back(m.size(axes < 3 && axis == axes - 1 ? Sizes{7, 8, 15, 17, 29} : Sizes{7, 9}));
  return m.input(shape);
}

Outputs convolution(ModelBuilder &m, int64_t groups, const Sizes &inputs, const Sizes &outputs,
                    int64_t axes) {
  Tensor x = randomImage(m, groups * m.pick(inputs), axes);
  Window window = randomWindow(m, axes);
  if (m.oneIn(4))
    window.padToSame(x, m.oneIn(2));
  Tensor y = convolve(m, x, groups, m.pick(outputs), window);
  // An output is row-major, whereas a result that feeds another kernel is channels-last.
  return {m.oneIn(2) ? y : slice(y, -1, -1, -1000, -1)};
}

Outputs matrixProduct(ModelBuilder &m, const Shape &batch, const Sizes &rows, const Sizes &depths,
                      const Sizes &columns) {
  ElementType type = mostlyFloat32(m);
  Shape left = batch, right;
  if (m.oneIn(2))
    for (const Dim &size : batch)
      right.push_back(m.oneIn(3) ? 1 : size);
  Dim depth = m.size(depths);
  left.insert(left.end(), {m.size(rows), depth});
  right.insert(right.end(), {depth, m.size(columns)});
  Tensor a = stridedInput(m, left, type);
  Tensor b = m.oneIn(3) ? stridedInput(m, right, type) : m.weights(right, type);
  Tensor y = withEpilogue(m, matmul(a, b), a.rank() - 1);
  return {m.oneIn(3) ? shuffled(m, y) : y};
}

Tensor gatherAtRandom(ModelBuilder &m, Tensor x, int64_t axis) {
  Tensor indices = m.input({m.pick(kTails)}, kInt64);
  return gather(x, indices % indices.likeSize(x.size(axis)), axis);
}

/// Keeps the rank, and leaves no axis empty.
Tensor moved(ModelBuilder &m, Tensor x) {
  int64_t axis = anyAxis(m, x);
  Shape before(x.rank()), after(x.rank()), shape = x.shape();
  before[axis] = m.between(0, 9);
  after[axis] = m.between(0, 3);
  switch (m.between(0, 7)) {
  case 0:
    return pad(x, before, after, x.like(static_cast<double>(m.between(0, 1))));
  case 1:
    return pad(x, before, after, m.pick<PadMode>({PadMode::Edge, PadMode::Wrap}));
  case 2:
    return concat(Outputs{x, slice(x, axis, 0, m.between(1, 9)) + 1, x * x}, axis);
  case 3:
    return slice(x, axis, floorDiv(x.size(axis), 3), 1000, m.between(1, 3));
  case 4:
    return slice(x, axis, -1, -1000, -m.between(1, 2));
  case 5:
    return gatherAtRandom(m, x, axis);
  case 6:
    return reshape(x, permute(shape, m.permutation(x.rank())));
  default:
    return shuffled(m, x);
  }
}

/// Some function of `x` that keeps its rank.
Tensor anyStep(ModelBuilder &m, Tensor x) {
  switch (m.between(0, 6)) {
  case 0:
    return x - reduce(m.pick<Function>({Function::Max, Function::Min}), x, someAxes(m, x));
  case 1:
    return sum(x, {anyAxis(m, x)});
  case 2:
    return x.size(-1).isConstant() ? relu(matmul(x, m.weights({x.size(-1), m.pick(kTails)}))) : x;
  case 3:
    return maximum(x, slice(x, anyAxis(m, x), -1, -1000, -1));
  case 4:
    return x + alongAxis(cast(m.graph.iota(x.size(-1)), x.element()), -1, x.rank());
  default:
    return moved(m, x);
  }
}

TEST(RandomGraphs, Matmul) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) { return matrixProduct(m, {}, kTails, kTails, kTails); }, 10);
}

TEST(RandomGraphs, BatchedMatmul) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) {
        return matrixProduct(m, {m.size(kFew), m.size(kFew)}, {1, 5, 7, 17}, kTails, kTails);
      },
      8);
}

TEST(RandomGraphs, MatmulBeyondTheCaches) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) {
        return matrixProduct(m, {}, {1, 13, 101}, {521, 1031, 2053}, {1, 17, 131});
      },
      6);
}

// Each row ends with a single lane, in a vector or in half of one.
TEST(RandomGraphs, NarrowedTailsLeaveTheNextRowAlone) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) {
        Outputs outputs;
        for (ElementType wide : {kInt32, kInt64})
          for (int64_t columns : {17, 25}) {
            Tensor y = matmul(m.input({4, 3}, wide), m.constant({3, columns}, wide));
            outputs.push_back(cast(y, kUInt8));
            outputs.push_back(
                cast(y + 1, wide == kInt64 ? kInt32 : *findElementType(OPWEAVE_INT16)));
          }
        return outputs;
      },
      1);
}

// A GPU takes its largest tiles only if there are enough of them.
TEST(RandomGraphs, MatmulOfManyTiles) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) { return matrixProduct(m, {}, {509, 1021}, {20, 37}, {500, 1021}); }, 3);
}

TEST(RandomGraphs, DenseConvolution) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) { return convolution(m, 1, {1, 3, 8, 17}, kTails, m.between(1, 3)); },
      10);
}

TEST(RandomGraphs, GroupedConvolution) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) {
        int64_t groups = m.between(2, 3);
        return convolution(m, groups, {1, 2, 9}, {1, 2, 7, 17}, m.between(1, 3));
      },
      6);
}

TEST(RandomGraphs, DepthwiseConvolution) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) {
        int64_t channels = m.pick(kTails);
        return convolution(m, channels, {1}, {1}, m.between(1, 3));
      },
      8);
}

TEST(RandomGraphs, ConvolutionOfManyChannels) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) { return convolution(m, 1, {131, 256, 390}, {7, 33}, m.between(1, 2)); },
      4);
}

TEST(RandomGraphs, ResidualBlock) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        int64_t channels = m.pick({3, 8, 17}), inner = m.pick({7, 16, 33});
        Window point = sameWindow(1, 2), same = sameWindow(3, 2);
        Tensor x = convolve(m, randomImage(m, 3, 2), 1, channels, same);
        Tensor y = convolve(m, convolve(m, x, 1, inner, point), inner, 1, same);
        y = relu(x + convolve(m, y, 1, channels, point));
        return {maxPool(y, randomWindow(m, 2)), mean(y, {2, 3})};
      },
      4);
}

TEST(RandomGraphs, Pooling) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        int64_t axes = m.between(1, 3);
        Tensor x = randomImage(m, m.pick({1, 7, 17}), axes);
        Window window = randomWindow(m, axes);
        window.roundsUp = m.oneIn(3);
        return {m.oneIn(2) ? maxPool(x, window) : averagePool(x, window, m.oneIn(2))};
      },
      10);
}

TEST(RandomGraphs, Reductions) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = randomInput(m, mostlyFloat32(m));
        x = m.oneIn(3) ? shuffled(m, x) : x;
        auto extreme = m.pick<Function>({Function::Min, Function::Max});
        int64_t axis = anyAxis(m, x);
        return {mean(x, someAxes(m, x)), reduce(extreme, x, someAxes(m, x)),
                reduce(Function::Mul, where(x < 0, x.like(-1), x.like(1)), someAxes(m, x)),
                argExtreme(extreme, x, {axis}, m.oneIn(2))};
      },
      10);
}

TEST(RandomGraphs, SoftmaxAndNorms) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = randomInput(m);
        Standardized norm = standardize(x, someAxes(m, x), 1e-2);
        return {softmax(x * 30, someAxes(m, x)), logSoftmax(x, {anyAxis(m, x)}),
                withEpilogue(m, norm.values, x.rank() - 1)};
      },
      8);
}

// The runtime gives a small kernel one thread, however many the context has.
TEST(RandomGraphs, RowsLargeEnoughForTwoThreads) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = shuffled(m, m.input({m.size({1, 3}), m.size({7, 17}), m.size({3001, 4099})}));
        return {sum(exp(x), someAxes(m, x)), softmax(x, someAxes(m, x)), moved(m, tanh(x))};
      },
      4);
}

TEST(RandomGraphs, RowsLongEnoughToSplit) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = shuffled(m, m.input({3, m.pick({67, 128}), m.pick({4096, 4099})}));
        Axes axes = identityOrder(3);
        std::erase_if(axes, [&](int64_t axis) { return x.size(axis) == 3 && m.oneIn(2); });
        return {sum(abs(x), axes), reduce(Function::Max, x - 2, axes)};
      },
      2);
}

TEST(RandomGraphs, Maps) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        auto anyType = [&] { return kElementTypes[m.between(0, kElementTypes.size() - 1)]; };
        Tensor x = randomInput(m);
        Shape repeated = x.shape();
        for (int64_t axis : someAxes(m, x))
          repeated[axis] = 1;
        Tensor y = m.weights(repeated), other = stridedInput(m, x.shape(), anyType());
        Tensor whole = cast(x * 100, kInt64);
        return {gelu(x) * sigmoid(y), sqrt(x) / y, whole / cast(other, kInt64) + whole % 7,
                cast(where(x < y, other, cast(y * 16, other.element())), anyType())};
      },
      8);
}

TEST(RandomGraphs, Movement) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Tensor x = randomInput(m, mostlyFloat32(m));
        for (int64_t steps = m.between(1, 3); steps > 0; --steps)
          x = moved(m, x);
        return {x};
      },
      20);
}

TEST(RandomGraphs, MixedChainsWithSharedValues) {
  expectKernelsMatchInterpreter(
      [](ModelBuilder &m) -> Outputs {
        Outputs values{m.input(randomShape(m, m.between(2, 3)))};
        for (int step = 0; step < 6; ++step)
          values.push_back(anyStep(m, m.oneIn(4) ? m.pick(values) : values.back()));
        return {values.back(), m.pick(values)};
      },
      16);
}

} // namespace
} // namespace opweave::test
