// The operators that ONNX Runtime's optimizer writes, in the domain com.microsoft.
#include "Quantized.h"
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

} // namespace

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

AdapterTable onnxContrib() {
  AdapterTable table{
      {"EmbedLayerNormalization", embedLayerNorm},
      {"FastGelu", [](const Node &n) { return geluTanh(plusVector(n[0], n, 1)); }},
      {"FusedConv", fusedConv},
      {"FusedGemm", fusedGemm},
      {"FusedMatMul", fusedMatmul},
      {"SkipLayerNormalization", skipLayerNorm},
      {"SkipSimplifiedLayerNormalization", skipSimplifiedLayerNorm},
  };
  table.merge(onnxContribQuantized());
  table.merge(onnxContribWeightOnly());
  return table;
}

} // namespace opweave::ops
