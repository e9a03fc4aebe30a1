// The operators of the domain com.microsoft whose activations are quantized.
#include "Quantized.h"

namespace opweave::ops {
namespace {

Optional scalarAt(const Node &n, size_t position) {
  return n.hasInput(position) ? Optional(reshape(n[position], {})) : std::nullopt;
}

/// An input that is followed by its scale and its zero point.
Tensor realAt(const Node &n, size_t position) {
  return dequantize(n[position], reshape(n[position + 1], {}), scalarAt(n, position + 2));
}

Tensor quantizedBy(const Node &n, size_t scale, Tensor x, ElementType type) {
  return quantize(x, reshape(n[scale], {}), scalarAt(n, scale + 1), type);
}

/// Applies an adapter of channels-first images to a node whose first input has them last.
Results withChannelsLast(Node n, const Adapter &adapter) {
  if (n[0].rank() < 3)
    fail("its input {} needs a spatial axis", str(n[0].shape()));
  n.operands[0] = moveAxis(n[0], -1, 1).value();
  return moveAxis(adapter(n)[0], 1, -1);
}

Adapter inEitherOrder(const Adapter &adapter) {
  return [=](const Node &n) {
    return n.flag("channels_last") ? withChannelsLast(n, adapter) : adapter(n);
  };
}

Adapter onReals(const std::function<Tensor(const Node &, Tensor)> &meaning) {
  return inEitherOrder(
      [=](const Node &n) { return quantizedBy(n, 3, meaning(n, realAt(n, 0)), n[0].element()); });
}

Adapter onPairsOfReals(weave::Function function) {
  return [=](const Node &n) {
    return quantizedBy(n, 6, elementwise(function, {realAt(n, 0), realAt(n, 3)}), n[0].element());
  };
}

Tensor quantizedConcat(const Node &n) {
  if (n.operands.size() % 3 != 2)
    fail("each input needs a scale and a zero point");
  std::vector<Tensor> parts;
  for (size_t i = 2; i < n.operands.size(); i += 3) {
    if (!n[i + 1].element().isFloat())
      fail("input {} is a scale, and must be float32", i + 1);
    parts.push_back(quantizedBy(n, 0, realAt(n, i), n[1].element()));
  }
  return concat(parts, n.integer("axis"));
}

Tensor meanOverAxes(const Node &n, Tensor x) {
  Axes axes = n.integers("axes", {});
  axes = axes.empty() ? axesFrom(0, x.rank()) : axes;
  return n.flag("keepdims") ? mean(x, axes) : squeeze(mean(x, axes), axes);
}

Tensor softmaxOfOpset(const Node &n, Tensor x) {
  int64_t axis = x.axis(n.integer("axis"));
  return softmax(x, n.integer("opset_version") < 13 ? axesFrom(axis, x.rank()) : Axes{axis});
}

Tensor quantizedGemm(Node n) {
  if (n[0].rank() != 2 || n[3].rank() != 2)
    fail("A and B must be of rank 2");
  if (n.hasInput(7) != n.hasInput(8))
    fail("it takes both y_scale and y_zero_point, or neither");
  for (auto [position, flag] : {std::pair(0, "transA"), std::pair(3, "transB")})
    if (n.flag(flag))
      n.operands[position] = transposeMatrices(n[position]).value();
  Tensor sums = multiplyQuantized(n, 2, 3, 5);
  if (n.hasInput(6))
    sums = sums + broadcastTo(n[6], sums.shape());
  Tensor factor = n.real("alpha") * reshape(n[1], {}) * *perAxis(n, 4, sums, 1);
  return n.hasInput(7) ? requantize(n, sums, factor, 7, 0) : dequantize(sums, factor, std::nullopt);
}

Tensor matmulToFloat(const Node &n) {
  Tensor y = scaleSums(n, multiplyQuantized(n, 4, 1, 5), 2, 3);
  return n.hasInput(6) ? y + broadcastTo(n[6], y.shape()) : y;
}

Tensor dynamicMatmul(Node n) {
  auto [scale, zeroPoint] = chooseQuantization(n[0], kUInt8);
  n.operands.resize(5);
  n.operands = {quantize(n[0], scale, zeroPoint, kUInt8).value(),
                n.operands[1],
                scale.value(),
                n.operands[2],
                zeroPoint.value(),
                n.operands[3],
                n.operands[4]};
  return matmulToFloat(n);
}

Tensor matmulOf16Bits(const Node &n) {
  bool isSigned = n[0].element().isSigned() || n[1].element().isSigned();
  return cast(matmul(cast(n[0], kInt32), cast(n[1], kInt32)), isSigned ? kInt32 : kUInt32);
}

/// The five tables and vectors from input 2 on have their scales from 8, and zero points from 13.
Results quantizedEmbedLayerNorm(const Node &n) {
  Node real = n;
  real.operands.resize(8);
  for (size_t i = 2; i < 7; ++i)
    if (n.hasInput(i))
      real.operands[i] = dequantize(n[i], reshape(n[i + 6], {}), scalarAt(n, i + 11)).value();
  return embedLayerNorm(real);
}

} // namespace

AdapterTable onnxContribQuantized() {
  return {
      {"DynamicQuantizeMatMul", dynamicMatmul},
      {"MatMulInteger16", matmulOf16Bits},
      {"MatMulIntegerToFloat", matmulToFloat},
      {"NhwcMaxPool",
       [pool = onnxNetwork().at("MaxPool")](const Node &n) { return withChannelsLast(n, pool); }},
      {"QEmbedLayerNormalization", quantizedEmbedLayerNorm},
      {"QGemm", quantizedGemm},
      {"QLinearAdd", onPairsOfReals(weave::Function::Add)},
      {"QLinearAveragePool", onReals([](const Node &n, Tensor x) {
         return averagePool(x, onnxWindow(n, x, n.integers("kernel_shape", {})),
                            n.flag("count_include_pad"));
       })},
      {"QLinearConcat", quantizedConcat},
      {"QLinearGlobalAveragePool",
       onReals([](const Node &, Tensor x) { return mean(x, axesFrom(2, x.rank())); })},
      {"QLinearLeakyRelu",
       onReals([](const Node &n, Tensor x) { return leakyRelu(x, x.like(n.real("alpha"))); })},
      {"QLinearMul", onPairsOfReals(weave::Function::Mul)},
      {"QLinearReduceMean", onReals(meanOverAxes)},
      {"QLinearSigmoid", onReals([](const Node &, Tensor x) { return sigmoid(x); })},
      {"QLinearSoftmax", onReals(softmaxOfOpset)},
      {"QLinearWhere",
       [](const Node &n) {
         return quantizedBy(n, 7, where(n[0], realAt(n, 1), realAt(n, 4)), n[1].element());
       }},
      {"ort.QLinearConv", inEitherOrder(onnxQuantized().at("QLinearConv"))},
  };
}

} // namespace opweave::ops
