// Convolution, pooling, matrix products and normalization.
#include "Tables.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

Window windowOf(const Node &n, std::vector<int64_t> sizes) {
  std::vector<int64_t> ones(sizes.size(), 1);
  std::vector<int64_t> pads = n.integers("pads", std::vector<int64_t>(2 * sizes.size()));
  enum AutoPad : uint8_t { NotSet, Empty, Valid, SameUpper, SameLower };
  size_t autoPad = n.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (autoPad == Valid)
    llvm::fill(pads, 0);
  auto middle = pads.begin() + std::ssize(pads) / 2;
  Window window{std::move(sizes),
                n.integers("strides", ones),
                n.integers("dilations", ones),
                Shape(pads.begin(), middle),
                Shape(middle, pads.end()),
                n.flag("ceil_mode")};
  if (autoPad >= SameUpper)
    window.padToSame(n[0], autoPad == SameLower);
  return window;
}

Window poolWindow(const Node &n) { return windowOf(n, n.integers("kernel_shape", {})); }

Tensor plusChannelBias(Tensor x, const Node &n, size_t position) {
  return n.hasInput(position) ? x + alongAxis(conform(n[position], {x.size(1)}), 1, x.rank()) : x;
}

Tensor convolution(const Node &n) {
  std::span<const Dim> filter = n[1].shape();
  if (filter.size() < 3 || !isConstant(filter))
    fail("the weights {} need fixed sizes and a spatial axis", n[1].type().describe());
  Window window = windowOf(n, evaluate(filter.subspan(2), {}));
  return plusChannelBias(conv(n[0], n[1], n.integer("group"), window), n, 2);
}

Tensor matrixProduct(const Node &n) {
  if (n[0].rank() != 2 || n[1].rank() != 2)
    fail("it takes two matrices");
  return gemm(n[0], n.flag("transA"), n[1], n.flag("transB"), n.real("alpha"), n.optional(2),
              n.real("beta"));
}

Results batchNormalization(const Node &n) {
  Tensor x = n[0];
  auto perChannel = [&](size_t input) {
    return alongAxis(conform(cast(n[input], x.element()), {x.size(1)}), 1, x.rank());
  };
  if (n.version() < 14 && n.resultCount() > 1)
    fail("training mode needs opset 14 or newer");
  if (!n.flag("training_mode"))
    return batchNorm(x, perChannel(1), perChannel(2), perChannel(3), perChannel(4),
                     n.real("epsilon"));
  Axes axes = axesFrom(1, x.rank());
  axes.at(0) = 0;
  Standardized batch = standardize(x, axes, n.real("epsilon"));
  auto running = [&](size_t input, Tensor current) {
    Tensor blend = perChannel(input) * n.real("momentum") + current * (1 - n.real("momentum"));
    return cast(reshape(blend, {x.size(1)}), n[input].element());
  };
  return std::vector{batch.values * perChannel(1) + perChannel(2), running(3, batch.mean),
                     running(4, batch.variance)};
}

Tensor instanceNormalization(const Node &n) {
  Tensor x = standardize(n[0], axesFrom(2, n[0].rank()), n.real("epsilon")).values;
  return plusChannelBias(x * alongAxis(n[1], 1, x.rank()), n, 2);
}

Results layerNormalization(const Node &n) {
  auto [x, center, variance, inverseDeviation] =
      standardize(n[0], axesFrom(n[0].axis(n.integer("axis")), n[0].rank()), n.real("epsilon"));
  Tensor y = x * broadcastTo(n[1], x.shape());
  return std::vector{n.hasInput(2) ? y + broadcastTo(n[2], x.shape()) : y, cast(center, kFloat32),
                     cast(inverseDeviation, kFloat32)};
}

} // namespace

AdapterTable onnxNetwork() {
  return {
      {"AveragePool",
       [](const Node &n) { return averagePool(n[0], poolWindow(n), n.flag("count_include_pad")); }},
      {"BatchNormalization", batchNormalization},
      {"Conv", convolution},
      {"Gemm", matrixProduct},
      {"GlobalAveragePool", [](const Node &n) { return mean(n[0], axesFrom(2, n[0].rank())); }},
      {"GlobalMaxPool",
       [](const Node &n) { return reduce(weave::Function::Max, n[0], axesFrom(2, n[0].rank())); }},
      {"InstanceNormalization", instanceNormalization},
      {"LayerNormalization", layerNormalization},
      {"MatMul", [](const Node &n) { return matmul(n[0], n[1]); }},
      {"MaxPool", [](const Node &n) { return maxPool(n[0], poolWindow(n)); }},
  };
}

} // namespace opweave::ops
