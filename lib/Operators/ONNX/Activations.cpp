// The activations, as operators and as the names that recurrent and fused operators give.
#include "Tables.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

struct Parametric {
  Tensor (*meaning)(Tensor x, Tensor alpha, Tensor beta);
  /// The defaults of the parameters that it takes.
  std::vector<double> defaults;
};

const std::map<std::string, Parametric> &parametricActivations() {
  static const std::map<std::string, Parametric> kByName{
      {"affine", {[](Tensor x, Tensor a, Tensor b) { return a * x + b; }, {1, 0}}},
      {"clip", {clamp, {-INFINITY, INFINITY}}},
      {"elu", {[](Tensor x, Tensor a, Tensor) { return elu(x, a); }, {1}}},
      {"hardsigmoid", {hardSigmoid, {0.2, 0.5}}},
      {"leakyrelu", {[](Tensor x, Tensor a, Tensor) { return leakyRelu(x, a); }, {0.01}}},
      {"relu", {[](Tensor x, Tensor, Tensor) { return relu(x); }, {}}},
      {"scaledtanh", {[](Tensor x, Tensor a, Tensor b) { return a * tanh(b * x); }, {1, 1}}},
      {"selu",
       {[](Tensor x, Tensor a, Tensor b) { return b * elu(x, a); }, {1.67326324, 1.05070099}}},
      {"sigmoid", {[](Tensor x, Tensor, Tensor) { return sigmoid(x); }, {}}},
      {"softplus", {[](Tensor x, Tensor, Tensor) { return softplus(x); }, {}}},
      {"softsign", {[](Tensor x, Tensor, Tensor) { return softsign(x); }, {}}},
      {"tanh", {[](Tensor x, Tensor, Tensor) { return tanh(x); }, {}}},
      {"thresholdedrelu",
       {[](Tensor x, Tensor a, Tensor) { return where(x <= a, x.like(0), x); }, {1}}},
  };
  return kByName;
}

Tensor byName(const Node &n) {
  auto parameter = [&](const char *name) { return n.has(name) ? n.scalar(name) : n[0]; };
  return parametricActivations()
      .at(llvm::StringRef(n.op.name).lower())
      .meaning(n[0], parameter("alpha"), parameter(n.has("gamma") ? "gamma" : "beta"));
}

Tensor geluOf(const Node &n) {
  return n.choice("approximate", {"none", "tanh"}) == 0 ? gelu(n[0]) : geluTanh(n[0]);
}

Tensor swish(const Node &n) { return n[0] * sigmoid(n[0] * n.real("alpha")); }

Tensor shrink(const Node &n) {
  Tensor x = n[0].element().isFloat() ? n[0] : cast(n[0], kFloat64);
  double limit = n.real("lambd"), bias = n.real("bias");
  return cast(where(x < -limit, x + bias, where(x <= limit, x.like(0), x - bias)), n[0].element());
}

} // namespace

Activation onnxActivation(const std::string &name, llvm::ArrayRef<double> &alphas,
                          llvm::ArrayRef<double> &betas) {
  auto found = parametricActivations().find(llvm::StringRef(name).lower());
  if (found == parametricActivations().end())
    fail("the activation '{}' is not one of: {}", name,
         fmt::join(llvm::to_vector(llvm::make_first_range(parametricActivations())), ", "));
  std::array<double, 2> values{};
  for (auto [value, given, usual] :
       llvm::zip(values, std::array{&alphas, &betas}, found->second.defaults)) {
    value = given->empty() ? usual : given->front();
    *given = given->drop_front(given->empty() ? 0 : 1);
  }
  return [values, meaning = found->second.meaning](Tensor x) {
    return meaning(x, x.like(values[0]), x.like(values[1]));
  };
}

AdapterTable onnxActivations() {
  AdapterTable table{
      {"Celu",
       [](const Node &n) {
         return where(0 < n[0], n[0], n.real("alpha") * expm1(n[0] / n.real("alpha")));
       }},
      {"GeGLU", [](const Node &n) { return geluOf(n) * conform(n[1], n[0].shape()); }},
      {"Gelu", geluOf},
      {"HardSwish",
       [](const Node &n) { return n[0] * hardSigmoid(n[0], n[0].like(1.0 / 6), n[0].like(0.5)); }},
      {"Mish", [](const Node &n) { return n[0] * tanh(softplus(n[0])); }},
      {"PRelu", [](const Node &n) { return leakyRelu(n[0], n[1]); }},
      {"Shrink", shrink},
      {"SwiGLU", [](const Node &n) { return swish(n) * conform(n[1], n[0].shape()); }},
      {"Swish", swish},
  };
  for (const char *name : {"Elu", "HardSigmoid", "LeakyRelu", "Relu", "Selu", "Sigmoid", "Softplus",
                           "Softsign", "ThresholdedRelu"})
    table[name] = byName;
  return table;
}

} // namespace opweave::ops
