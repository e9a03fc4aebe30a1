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

Tensor gemm(const Node &n) {
  auto matrix = [](Tensor x, bool isTransposed) {
    return transpose(x, isTransposed ? Axes{1, 0} : Axes{0, 1});
  };
  auto scaled = [](Tensor x, double factor) { return factor == 1 ? x : x * factor; };
  Tensor y = scaled(matmul(matrix(n[0], n.flag("transA")), matrix(n[1], n.flag("transB"))),
                    n.real("alpha"));
  if (!n.hasInput(2) || n.real("beta") == 0)
    return y;
  return y + broadcastTo(scaled(n[2], n.real("beta")), y.shape());
}

Tensor batchNormalization(const Node &n) {
  if (n.flag("training_mode") || n.resultCount() > 1)
    fail("training mode is not supported; export the model for inference");
  return batchNorm(n[0], n[1], n[2], n[3], n[4], n.real("epsilon"));
}

Tensor instanceNormalization(const Node &n) {
  Tensor x = standardize(n[0], axesFrom(2, n[0].rank()), n.real("epsilon")).values;
  return plusChannelBias(x * alongAxis(n[1], 1, x.rank()), n, 2);
}

Results layerNormalization(const Node &n) {
  auto [x, center, inverseDeviation] =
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
      {"Gemm", gemm},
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
