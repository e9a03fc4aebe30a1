// The operators that ONNX Runtime's optimizer and quantizer write, in the domain com.microsoft.
#include "Tables.h"
#include "opweave/Operators/Norms.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

Tensor plusVector(Tensor x, const Node &n, size_t position) {
  return n.hasInput(position) ? x + conform(n[position], {x.size(-1)}) : x;
}

Tensor fusedConv(const Node &n) {
  Tensor y = plusChannelBias(conv(n[0], n[1], n.integer("group"), onnxFilterWindow(n, n[1])), n, 2);
  y = n.hasInput(3) ? y + conform(n[3], y.shape()) : y;
  if (!n.has("activation"))
    return y;
  std::vector<double> given =
      n.has("activation_params") ? n.reals("activation_params") : std::vector<double>();
  // One list holds alpha and then beta.
  llvm::ArrayRef<double> parameters = given;
  return onnxActivation(n.text("activation"), parameters, parameters)(y);
}

Tensor fusedGemm(const Node &n) {
  auto listed = [&](const char *name) {
    return n.has(name) ? std::vector{n.real(name)} : std::vector<double>();
  };
  std::vector<double> alpha = listed("activation_alpha"),
                      beta = listed(n.has("activation_gamma") ? "activation_gamma"
                                                              : "activation_beta");
  llvm::ArrayRef<double> alphas = alpha, betas = beta;
  return onnxActivation(n.text("activation"), alphas,
                        betas)(gemm(n[0], n.flag("transA"), n[1], n.flag("transB"), n.real("alpha"),
                                    n.optional(2), n.real("beta")));
}

Tensor fusedMatmul(const Node &n) {
  // `transBatch` moves the first axis to the place of the rows.
  auto operand = [&](size_t input, const char *transBatch) {
    Tensor x = n[input];
    if (!n.flag(transBatch) || x.rank() < 3)
      return x;
    Axes order = axesFrom(1, x.rank());
    order.insert(order.end() - 1, 0);
    return transpose(x, order);
  };
  return gemm(operand(0, "transBatchA"), n.flag("transA") && n[0].rank() > 1,
              operand(1, "transBatchB"), n.flag("transB") && n[1].rank() > 1, n.real("alpha"),
              std::nullopt, 0);
}

Tensor withSkip(const Node &n, size_t bias) {
  return plusVector(n[0] + broadcastTo(n[1], n[0].shape()), n, bias);
}

Results skipLayerNorm(const Node &n) {
  Tensor x = withSkip(n, 4);
  Standardized y = standardize(x, {-1}, n.real("epsilon"));
  return std::vector{plusVector(y.values * conform(n[2], {x.size(-1)}), n, 3), y.mean,
                     y.inverseDeviation, x};
}

Results skipSimplifiedLayerNorm(const Node &n) {
  Tensor x = withSkip(n, 3), factor = inverseRootMeanSquare(x, {-1}, n.real("epsilon"));
  return std::vector{x * factor * conform(n[2], {x.size(-1)}),
                     broadcastTo(x.like(0), factor.shape()), factor, x};
}

Results embedLayerNorm(const Node &n) {
  if (n[0].rank() != 2)
    fail("input_ids must be of rank 2");
  Tensor x = gather(n[2], n[0], 0);
  Tensor positions = n.hasInput(8) ? n[8] : n.graph().iota(n[0].size(1));
  x = x + broadcastTo(gather(n[3], positions, 0), x.shape());
  if (n.hasInput(1))
    x = x + broadcastTo(gather(n[4], n[1], 0), x.shape());
  Tensor y = standardize(x, {-1}, n.real("epsilon")).values * conform(n[5], {x.size(-1)});
  Tensor lengths = n.hasInput(7) ? squeeze(sum(cast(equal(n[7], 1), kInt32), {1}), {1})
                                 : broadcastTo(n[0].like(0), {n[0].size(0)});
  return std::vector{plusVector(y, n, 6), lengths, x};
}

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

Adapter onReals(const std::function<Tensor(const Node &, Tensor)> &meaning) {
  return [=](const Node &n) {
    Tensor x = realAt(n, 0);
    Axes order = identityOrder(x.rank()), back = order;
    if (n.flag("channels_last") && x.rank() > 2) {
      std::rotate(order.begin() + 1, order.end() - 1, order.end());
      std::rotate(back.begin() + 1, back.begin() + 2, back.end());
    }
    return quantizedBy(n, 3, transpose(meaning(n, transpose(x, order)), back), n[0].element());
  };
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

} // namespace

AdapterTable onnxContrib() {
  return {
      {"EmbedLayerNormalization", embedLayerNorm},
      {"FastGelu", [](const Node &n) { return geluTanh(plusVector(n[0], n, 1)); }},
      {"FusedConv", fusedConv},
      {"FusedGemm", fusedGemm},
      {"FusedMatMul", fusedMatmul},
      {"SkipLayerNormalization", skipLayerNorm},
      {"SkipSimplifiedLayerNormalization", skipSimplifiedLayerNorm},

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
      {"QLinearSigmoid", onReals([](const Node &, Tensor x) { return sigmoid(x); })},
  };
}

} // namespace opweave::ops
