// Convolution, matrix products, pooling, normalization and resizing.
#include "Tables.h"
#include "opweave/Operators/Determinant.h"
#include "opweave/Operators/Norms.h"
#include "opweave/Operators/Resampling.h"

#include <cmath>

namespace opweave::ops {
namespace {

/// The names that go with a spatial axis.
struct AxisNames {
  const char *letter, *before, *after, *extent;
};

std::span<const AxisNames> axisNames(const Node &n) {
  static constexpr std::array<AxisNames, 3> kNames{{{"Z", "PadFront", "PadBack", "PoolDepth"},
                                                    {"Y", "PadTop", "PadBottom", "PoolHeight"},
                                                    {"X", "PadLeft", "PadRight", "PoolWidth"}}};
  return std::span(kNames).last(n.has("StrideZ") ? 3 : 2);
}

/// With no padding to the same size yet.
Window givenWindow(const Node &n, std::vector<int64_t> sizes) {
  Window window{std::move(sizes)};
  for (const AxisNames &axis : axisNames(n)) {
    std::string dilation = fmt::format("Dilation{}", axis.letter);
    window.strides.push_back(n.integer(fmt::format("Stride{}", axis.letter)));
    window.dilations.push_back(n.has(dilation) ? n.integer(dilation) : 1);
    window.before.emplace_back(n.integer(axis.before));
    window.after.emplace_back(n.integer(axis.after));
  }
  return window;
}

Window windowOver(const Node &n, Tensor x, std::vector<int64_t> sizes) {
  Window window = givenWindow(n, std::move(sizes));
  window.check(x);
  if (n.flag("PadToSame"))
    window.padToSame(x, /*oddElementGoesFirst=*/false);
  return window;
}

std::vector<int64_t> spatialSizes(Tensor x) {
  std::span<const Dim> sizes = std::span(x.shape()).subspan(2);
  if (!isConstant(sizes))
    fail("the spatial sizes of {} must be fixed", x.type().describe());
  return evaluate(sizes, {});
}

void checkRank(const Node &n, size_t position, int64_t rank) {
  if (n[position].rank() != rank)
    fail("input '{}' is {}, and must have rank {}", n.op.definition->operands[position].name,
         n[position].type().describe(), rank);
}

Tensor plusBias(const Node &n, Tensor y, int64_t axis) {
  if (!biasOf(n))
    return y;
  return y + alongAxis(reshape(floatInput(n, 2), {y.size(axis)}), axis, y.rank());
}

void checkFloats(const Node &n) {
  for (size_t position : {0, 1})
    floatInput(n, position);
}

Tensor convolution(const Node &n) {
  checkFloats(n);
  auto [x, weights, groups, window] = convolutionOf(n);
  return inDataLayout(n, plusBias(n, conv(x, weights, groups, window), 1));
}

Tensor transposedConvolution(const Node &n) {
  checkFloats(n);
  auto [x, weights, window, sizes] = transposedConvolutionOf(n);
  return inDataLayout(n, plusBias(n, convTransposed(x, weights, 1, window, sizes), 1));
}

Tensor pooling(const Node &n) {
  bool takesMax = n.is("PoolType", "Max"), countsPadding = n.is("PaddingMethod", "IgnoreValue");
  Tensor x = channelsFirst(n, takesMax ? n[0] : floatInput(n, 0));
  Window window = poolingWindowOf(n, x);
  Tensor y = takesMax                      ? maxPool(x, window)
             : n.is("PoolType", "Average") ? averagePool(x, window, countsPadding)
                                           : sqrt(averagePool(x * x, window, countsPadding));
  // A window that holds nothing but padding gives 0.
  for (auto [size, before, after] : llvm::zip(window.sizes, window.before, window.after))
    if (!n.flag("PadToSame") && !isNonNegative(size - 1 - max(before, after))) {
      Tensor ones = broadcastTo(cast(x.like(1), kFloat32), x.shape());
      return inDataLayout(n, where(0 < sumPool(ones, window), y, y.like(0)));
    }
  return inDataLayout(n, y);
}

Tensor fullyConnected(const Node &n) {
  checkFloats(n);
  auto [rows, weights] = factorsOf(n);
  return plusBias(n, matmul(rows, weights), -1);
}

/// One side of BatchMatMul, with its matrices in the last two axes.
Tensor matricesOf(const Node &n, size_t position, const std::string &letter) {
  Tensor x = n[position];
  if (channelAxis(n, "DataLayout" + letter) != 1)
    x = moveAxis(x, -1, -3);
  if (n.flag("Transpose" + letter) && n.flag("Adjoint" + letter))
    fail("Transpose{0} and Adjoint{0} exclude each other", letter);
  if (n.flag("Adjoint" + letter))
    return adjugate(x);
  return n.flag("Transpose" + letter) ? transposeMatrices(x) : x;
}

Tensor batchMatMul(const Node &n) {
  checkFloats(n);
  if (channelAxis(n, "DataLayoutX") != channelAxis(n, "DataLayoutY"))
    fail("DataLayoutX and DataLayoutY must agree on where the channels are");
  auto [a, b] = factorsOf(n);
  return channelAxis(n, "DataLayoutX") == 1 ? matmul(a, b) : moveAxis(matmul(a, b), -3, -1);
}

Tensor batchNormalization(const Node &n) {
  Tensor x = floatInput(n, 0);
  auto perChannel = [&](size_t position) {
    return alongAxis(conform(floatInput(n, position), {x.size(channelAxis(n))}), channelAxis(n),
                     x.rank());
  };
  return batchNorm(x, perChannel(4), perChannel(3), perChannel(1), perChannel(2), n.real("Eps"));
}

Tensor l2Normalization(const Node &n) {
  Tensor x = floatInput(n, 0);
  // A lower rank lacks the first axes of the layout.
  int64_t axis = channelAxis(n) == 1 ? (n.is("DataLayout", "NCHW") ? -3 : -4) : -1;
  Tensor squares = x.rank() < -axis ? x * x : sum(x * x, {axis});
  return x * (1 / sqrt(maximum(squares, n.real("Eps"))));
}

Tensor normalization(const Node &n) {
  if (n.is("NormMethodType", "LocalContrast"))
    fail("Arm NN gives LocalContrast no meaning; use LocalBrightness");
  checkRank(n, 0, 4);
  bool isAcross = n.is("NormChannelType", "Across");
  int64_t size = n.integer("NormSize") | 1;
  // Alpha scales the sum, and not the mean.
  double count = std::pow(size, isAcross ? 1 : 2);
  return inDataLayout(n, localResponseNorm(channelsFirst(n, floatInput(n, 0)), isAcross, size,
                                           n.real("Alpha") * count, n.real("Beta"), n.real("K")));
}

/// In float32, whose rounding decides which neighbour is the nearest.
Tensor resizePositions(const Node &n, const Dim &from, const Dim &to) {
  bool aligns = n.flag("AlignCorners"), isCentered = n.flag("HalfPixelCenters");
  Tensor at = cast(n.graph().iota(to), kFloat32);
  Dim ends = aligns ? min(max(to - 1, 0), 1) : 0;
  at = (at + 0.5 * isCentered) * (at.likeSize(from - ends) / at.likeSize(to - ends));
  if (n.is("Method", "Bilinear"))
    return cast(at - 0.5 * isCentered, kFloat64);
  return cast(aligns ? roundAwayFromZero(at) : floor(at), kFloat64);
}

Tensor resize(const Node &n) {
  std::vector<AxisPositions> axes;
  int64_t axis = channelAxis(n) == 1 ? 2 : 1;
  for (const Dim &size : resizedSizes(n)) {
    n.graph().require(n[0].size(axis) - 1, "the image must not be empty");
    axes.push_back({axis, resizePositions(n, n[0].size(axis), size)});
    ++axis;
  }
  return resampleAt(n[0], axes,
                    {n.is("Method", "Bilinear") ? Filter::Kind::Linear : Filter::Kind::Nearest});
}

Tensor timesBeta(const Node &n) { return floatInput(n, 0) * n.real("Beta"); }

} // namespace

Convolution convolutionOf(const Node &n) {
  bool is3d = n.op.name == "Convolution3d", isDepthwise = n.op.name == "DepthwiseConvolution2d";
  for (size_t position : {0, 1})
    checkRank(n, position, is3d ? 5 : 4);
  Tensor x = channelsFirst(n, n[0]);
  Tensor weights = is3d          ? transpose(n[1], {4, 3, 0, 1, 2})
                   : isDepthwise ? transpose(n[1], {3, 0, 1, 2})
                                 : channelsFirst(n, n[1]);
  if (isDepthwise && weights.size(1) != 1)
    fail("the weights are {}, and must be [1, H, W, I * M]", str(n[1].shape()));
  if (weights.size(1) == 0 || (x.size(1).isConstant() && mod(x.size(1), weights.size(1)) != 0))
    fail("the weights {} do not fit {} channels", str(n[1].shape()), x.size(1).str());
  Dim groups = floorDiv(x.size(1), weights.size(1));
  if (!groups.isConstant() && isDepthwise)
    fail("the number of channels must be fixed");
  return {x, weights, groups.isConstant() ? groups.constant() : 1,
          windowOver(n, x, spatialSizes(weights))};
}

TransposedConvolution transposedConvolutionOf(const Node &n) {
  for (size_t position : {0, 1})
    checkRank(n, position, 4);
  Tensor x = channelsFirst(n, n[0]), weights = moveAxis(channelsFirst(n, n[1]), 1, 0);
  Window window = givenWindow(n, spatialSizes(weights));
  window.check(x);
  bool isGiven = n.flag("OutputShapeEnabled");
  Shape given = isGiven ? shapeIn(n, "OutputShape") : Shape();
  if (isGiven && given.size() != 4)
    fail("OutputShape must have 4 sizes");
  Shape sizes;
  for (size_t i = 0; i < 2; ++i) {
    Dim size = x.shape()[2 + i], whole = (size - 1) * window.strides[i] + window.sizes[i];
    if (isGiven)
      sizes.push_back(given[i + (channelAxis(n) == 1 ? 2 : 1)]);
    else
      sizes.push_back(n.flag("PadToSame") ? size * window.strides[i]
                                          : whole - window.before[i] - window.after[i]);
    if (n.flag("PadToSame"))
      window.before[i] = floorDiv(max(whole - sizes[i], 0), 2);
  }
  return {x, weights, window, sizes};
}

Shape resizedSizes(const Node &n) {
  checkRank(n, 0, 4);
  Shape sizes =
      n.hasInput(1) ? n.sizes(1) : Shape{n.integer("TargetHeight"), n.integer("TargetWidth")};
  if (sizes.size() != 2 || llvm::is_contained(sizes, Dim(0)))
    fail("it needs a positive height and width to resize to");
  return sizes;
}

Window poolingWindowOf(const Node &n, Tensor x) {
  checkRank(n, 0, 2 + std::ssize(axisNames(n)));
  std::vector<int64_t> sizes;
  for (const AxisNames &axis : axisNames(n))
    sizes.push_back(n.integer(axis.extent));
  if (Axes strides = givenWindow(n, sizes).strides; llvm::all_equal(strides) && strides[0] == 0) {
    Axes ones(sizes.size(), 1);
    return {spatialSizes(x), ones, ones, Shape(ones.size()), Shape(ones.size())};
  }
  Window window = windowOver(n, x, sizes);
  window.roundsUp = n.is("OutputShapeRounding", "Ceiling");
  for (size_t i = 0; i < sizes.size() && !n.flag("PadToSame"); ++i) {
    if (window.after[i].constant() < sizes[i])
      continue;
    if (window.roundsUp)
      fail("with Ceiling, the padding at an end must be smaller than the window");
    // The last window is dropped if it starts in that padding.
    Dim end = window.before[i] + x.shape()[2 + i], stride = window.strides[i];
    Dim last = floorDiv(end + window.after[i] - sizes[i], stride) * stride;
    window.after[i] = window.after[i] - stride * min(max(last - end + 1, 0), 1);
  }
  return window;
}

std::pair<Tensor, Tensor> factorsOf(const Node &n) {
  if (n.op.name == "BatchMatMul")
    return {matricesOf(n, 0, "X"), matricesOf(n, 1, "Y")};
  checkRank(n, 1, 2);
  Tensor x = n[0], weights = n.flag("TransposeWeightMatrix") ? transposeMatrices(n[1]) : n[1];
  Dim depth = weights.size(0);
  return {n.flag("KeepDims") ? x : reshape(x, {floorDiv(product(x.shape()), depth), depth}),
          weights};
}

Optional biasOf(const Node &n) {
  if (n.flag("BiasEnabled") != n.hasInput(2))
    fail("it takes a bias if BiasEnabled is true, and only then");
  return n.optional(2);
}

AdapterTable armnnNetwork() {
  return {
      {"BatchMatMul", batchMatMul},
      {"BatchNormalization", batchNormalization},
      {"Convolution2d", convolution},
      {"Convolution3d", convolution},
      {"DepthwiseConvolution2d", convolution},
      {"FullyConnected", fullyConnected},
      {"InstanceNormalization",
       [](const Node &n) {
         return inDataLayout(n, instanceNorm(channelsFirst(n, floatInput(n, 0)), n.scalar("Gamma"),
                                             n.scalar("Beta"), n.real("Eps")));
       }},
      {"L2Normalization", l2Normalization},
      {"LogSoftmax", [](const Node &n) { return logSoftmax(timesBeta(n), {n.integer("Axis")}); }},
      {"Normalization", normalization},
      {"Pooling2d", pooling},
      {"Pooling3d", pooling},
      {"Resize", resize},
      {"Softmax", [](const Node &n) { return softmax(timesBeta(n), {n.integer("Axis")}); }},
      {"TransposeConvolution2d", transposedConvolution},
  };
}

} // namespace opweave::ops
