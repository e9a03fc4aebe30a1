// Convolution, pooling, matrix products and normalization.
#include "Tables.h"
#include "opweave/Operators/Determinant.h"
#include "opweave/Operators/Einsum.h"
#include "opweave/Operators/Lookups.h"
#include "opweave/Operators/Norms.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

enum AutoPad : uint8_t { NotSet, Empty, Valid, SameUpper, SameLower };

size_t autoPadOf(const Node &n) {
  return n.has("auto_pad")
             ? n.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"})
             : NotSet;
}

Window poolWindow(const Node &n) { return onnxWindow(n, n[0], n.integers("kernel_shape", {})); }

Tensor convolution(const Node &n) {
  return plusChannelBias(conv(n[0], n[1], n.integer("group"), onnxFilterWindow(n, n[1])), n, 2);
}

/// The size along spatial axis `i` that `count` windows cover.
Dim covered(const Window &window, size_t i, const Dim &count) {
  return (count - 1) * window.strides[i] + Dim(window.sizes[i] - 1) * window.dilations[i] + 1;
}

Tensor transposedConvolution(const Node &n) {
  Tensor x = n[0];
  Window window = onnxFilterWindow(n, n[1]);
  size_t axes = window.sizes.size(), autoPad = autoPadOf(n);
  Axes extra = n.integers("output_padding", Axes(axes)), given = n.integers("output_shape", {});
  // Some exporters list the batch and the channels too.
  if (given.size() == axes + 2)
    given.erase(given.begin(), given.begin() + 2);
  if (extra.size() != axes || (!given.empty() && given.size() != axes))
    fail("output_padding and output_shape must each cover the {} spatial axes", axes);
  Shape sizes;
  for (size_t i = 0; i < axes; ++i) {
    Dim size = x.shape()[2 + i], whole = covered(window, i, size) + extra[i];
    if (given.empty() && autoPad < SameUpper) {
      sizes.push_back(whole - window.before[i] - window.after[i]);
      continue;
    }
    sizes.push_back(given.empty() ? size * window.strides[i] : given[i]);
    window.before[i] = floorDiv(max(whole - sizes[i], 0) + (autoPad != SameUpper), 2);
  }
  return plusChannelBias(convTransposed(x, n[1], n.integer("group"), window, sizes), n, 2);
}

/// The row-major position within an image, counted with its first axis fastest instead.
Tensor columnMajor(Tensor positions, std::span<const Dim> image) {
  Tensor result = positions - positions % positions.likeSize(product(image));
  for (size_t i = 0; i < image.size(); ++i)
    result = result + positions / positions.likeSize(product(image.subspan(i + 1))) %
                          positions.likeSize(image[i]) *
                          positions.likeSize(product(image.first(i)));
  return result;
}

Results maxPooling(const Node &n) {
  Window window = poolWindow(n);
  Tensor x = n[0], y = maxPool(x, window);
  if (n.resultCount() == 1)
    return y;
  for (size_t i = 0; window.roundsUp && i < window.sizes.size(); ++i)
    window.after[i] = covered(window, i, y.shape()[2 + i]) - window.before[i] - x.shape()[2 + i];
  Tensor positions = conform(maxPoolPositions(x, window), y.shape());
  return std::pair(y, n.flag("storage_order")
                          ? columnMajor(positions, std::span(x.shape()).subspan(2))
                          : positions);
}

Tensor maxUnpooling(const Node &n) {
  Window window = poolWindow(n);
  Shape shape = n[0].shape();
  for (size_t i = 0; i < window.sizes.size(); ++i)
    shape[2 + i] = covered(window, i, shape[2 + i]) - window.before[i] - window.after[i];
  shape = n.hasInput(2) ? n.sizes(2) : shape;
  return unpool(n[0], checkedPositions(conform(n[1], n[0].shape()), product(shape)), shape);
}

/// Adds each element of each window to the pixel that the window would have read it from.
Tensor columnsToImage(const Node &n) {
  Graph &graph = n.graph();
  Shape image = n.sizes(1), block = n.sizes(2), plane = image;
  plane.insert(plane.begin(), {1, 1});
  Window window = onnxWindow(n, broadcastTo(n[0].like(0), plane), Axes(block.size(), 1));
  // Each has the axes [windows..., taps...].
  Tensor positions = graph.size(0), isInside = equal(positions, 0);
  int64_t rank = std::ssize(image);
  for (int64_t i = 0; i < rank; ++i) {
    Dim reach = (block[i] - 1) * window.dilations[i] + 1;
    Dim count =
        floorDiv(window.before[i] + image[i] + window.after[i] - reach, window.strides[i]) + 1;
    Tensor at =
        alongAxis(graph.iota(count), i, 2 * rank) * graph.size(window.strides[i]) +
        alongAxis(graph.iota(block[i]), rank + i, 2 * rank) * graph.size(window.dilations[i]) -
        graph.size(window.before[i]);
    positions = positions * graph.size(image[i]) + at;
    isInside = isInside & (0 <= at) & (at < graph.size(image[i]));
  }
  positions = flatten(where(isInside, positions, positions.like(-1)), rank);
  Dim taps = positions.size(1), channels = floorDiv(n[0].size(1), taps);
  Tensor columns = conform(n[0], {n[0].size(0), channels * taps, positions.size(0)});
  Tensor zeros = broadcastTo(columns.like(0), {columns.size(0), channels, product(image)});
  image.insert(image.begin(), {columns.size(0), channels});
  return reshape(scatterAt(zeros, transposeMatrices(positions), columns, 2, /*adds=*/true), image);
}

Tensor normOver(const Node &n, const Axes &axes) {
  return lpNorm(n[0], n.integer("p"), [&](Tensor x) { return sum(x, axes); });
}

Tensor matrixProduct(const Node &n) {
  if ((n[0].rank() != 2 && n.version() < 29) || n[1].rank() != 2)
    fail("it takes two matrices, or from opset 29 on any tensor and a matrix");
  return gemm(n[0], n.flag("transA") && n[0].rank() > 1, n[1], n.flag("transB"), n.real("alpha"),
              n.optional(2), n.real("beta"));
}

Results batchNormalization(const Node &n) {
  Tensor x = n[0];
  auto perChannel = [&](size_t input) {
    // Before opset 9, each position may have its own.
    if (n.has("spatial") && !n.flag("spatial"))
      return broadcastTo(n[input], x.shape());
    return alongAxis(conform(cast(n[input], x.element()), {x.size(1)}), 1, x.rank());
  };
  if (n.version() < 14 && n.resultCount() > 1)
    fail("training mode needs opset 14 or newer");
  if (!n.flag("training_mode"))
    return batchNorm(x, perChannel(1), perChannel(2), perChannel(3), perChannel(4),
                     n.real("epsilon"));
  Axes axes = identityOrder(x.rank());
  axes.erase(axes.begin() + x.axis(1));
  Standardized batch = standardize(x, axes, n.real("epsilon"));
  auto running = [&](size_t input, Tensor current) {
    Tensor blend = perChannel(input) * n.real("momentum") + current * (1 - n.real("momentum"));
    return cast(reshape(blend, {x.size(1)}), n[input].element());
  };
  return std::vector{batch.values * perChannel(1) + perChannel(2), running(3, batch.mean),
                     running(4, batch.variance)};
}

Tensor instanceNormalization(const Node &n) {
  return instanceNorm(n[0], n[1], n[2], n.real("epsilon"));
}

Results layerNormalization(const Node &n) {
  auto [x, center, variance, inverseDeviation] =
      standardize(n[0], axesFrom(n[0].axis(n.integer("axis")), n[0].rank()), n.real("epsilon"));
  Tensor y = x * broadcastTo(n[1], x.shape());
  return std::vector{n.hasInput(2) ? y + broadcastTo(n[2], x.shape()) : y, cast(center, kFloat32),
                     cast(inverseDeviation, kFloat32)};
}

Tensor groupNormalization(const Node &n) {
  int64_t groups = n.integer("num_groups");
  Tensor x = standardizeGroups(n[0], groups, n.real("epsilon"));
  auto perChannel = [&](Tensor vector) {
    // Before opset 21 there is one for each group.
    if (n.version() < 21)
      vector = broadcastTo(reshape(vector, {groups, 1}), {groups, floorDiv(x.size(1), groups)});
    return alongAxis(reshape(vector, {x.size(1)}), 1, x.rank());
  };
  return x * perChannel(n[1]) + perChannel(n[2]);
}

Results rmsNormalization(const Node &n) {
  Tensor x = n[0];
  Tensor factor =
      inverseRootMeanSquare(x, axesFrom(x.axis(n.integer("axis")), x.rank()), n.real("epsilon"));
  return std::pair(cast(x * factor, n[1].element()) * broadcastTo(n[1], x.shape()),
                   cast(factor, kFloat32));
}

Tensor lpNormalization(const Node &n) {
  Tensor norm = normOver(n, {n.integer("axis")});
  return where(equal(norm, 0), norm, n[0] / norm);
}

Tensor meanVarianceNormalization(const Node &n) {
  Axes axes = n.integers("axes", {});
  Standardized x = standardize(n[0], axes.empty() ? identityOrder(n[0].rank()) : axes, 0);
  return (n[0] - x.mean) / (sqrt(x.variance) + (n.has("epsilon") ? n.real("epsilon") : 1e-9));
}

} // namespace

Window onnxWindow(const Node &n, Tensor x, std::vector<int64_t> sizes) {
  std::vector<int64_t> ones(sizes.size(), 1);
  std::vector<int64_t> pads = n.integers("pads", std::vector<int64_t>(2 * sizes.size()));
  size_t autoPad = autoPadOf(n);
  if (autoPad == Valid)
    llvm::fill(pads, 0);
  auto middle = pads.begin() + std::ssize(pads) / 2;
  Window window{std::move(sizes),
                n.integers("strides", ones),
                n.integers("dilations", ones),
                Shape(pads.begin(), middle),
                Shape(middle, pads.end()),
                n.flag("ceil_mode")};
  window.check(x);
  if (autoPad >= SameUpper)
    window.padToSame(x, autoPad == SameLower);
  return window;
}

Window onnxFilterWindow(const Node &n, Tensor weights) {
  std::span<const Dim> filter = weights.shape();
  if (filter.size() < 3 || !isConstant(filter))
    fail("the weights {} need fixed sizes and a spatial axis", weights.type().describe());
  return onnxWindow(n, n[0], evaluate(filter.subspan(2), {}));
}

Tensor plusChannelBias(Tensor x, const Node &n, size_t position) {
  return n.hasInput(position) ? x + alongAxis(conform(n[position], {x.size(1)}), 1, x.rank()) : x;
}

AdapterTable onnxNetwork() {
  return {
      {"AveragePool",
       [](const Node &n) { return averagePool(n[0], poolWindow(n), n.flag("count_include_pad")); }},
      {"BatchNormalization", batchNormalization},
      {"Col2Im", columnsToImage},
      {"Conv", convolution},
      {"ConvTranspose", transposedConvolution},
      {"Det", [](const Node &n) { return determinant(n[0]); }},
      {"Einsum", [](const Node &n) { return einsum(n.text("equation"), n.inputs()); }},
      {"Gemm", matrixProduct},
      {"GlobalAveragePool", [](const Node &n) { return mean(n[0], axesFrom(2, n[0].rank())); }},
      {"GlobalLpPool", [](const Node &n) { return normOver(n, axesFrom(2, n[0].rank())); }},
      {"GlobalMaxPool",
       [](const Node &n) { return reduce(weave::Function::Max, n[0], axesFrom(2, n[0].rank())); }},
      {"GroupNormalization", groupNormalization},
      {"InstanceNormalization", instanceNormalization},
      {"LRN",
       [](const Node &n) {
         return localResponseNorm(n[0], true, n.integer("size"), n.real("alpha"), n.real("beta"),
                                  n.real("bias"));
       }},
      {"LayerNormalization", layerNormalization},
      {"LpNormalization", lpNormalization},
      {"LpPool",
       [](const Node &n) {
         return lpNorm(n[0], n.integer("p"), [&](Tensor x) { return sumPool(x, poolWindow(n)); });
       }},
      {"MatMul", [](const Node &n) { return matmul(n[0], n[1]); }},
      {"MaxPool", maxPooling},
      {"MaxUnpool", maxUnpooling},
      {"MeanVarianceNormalization", meanVarianceNormalization},
      {"RMSNormalization", rmsNormalization},
      {"SimplifiedLayerNormalization", rmsNormalization},
  };
}

} // namespace opweave::ops
