#include "Tables.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

using weave::Function;

Adapter direct(Function function) {
  return [=](const Node &n) { return elementwise(function, n.inputs()); };
}

Tensor fold(Function function, const Node &n) {
  std::vector<Tensor> inputs = n.inputs();
  Tensor result = inputs[0];
  for (Tensor next : llvm::drop_begin(inputs))
    result = elementwise(function, {result, next});
  return result;
}

Tensor clip(const Node &n) {
  Tensor x = n[0];
  if (n.version() < 11)
    return minimum(maximum(x, n.real("min")), n.real("max"));
  if (n.hasInput(1))
    x = maximum(x, reshape(n[1], {}));
  return n.hasInput(2) ? minimum(x, reshape(n[2], {})) : x;
}

Tensor castTo(const Node &n) {
  if (std::optional<ElementType> type = findElementType(n.integer("to")))
    return cast(n[0], *type);
  fail("ONNX's element type {} is not supported; bool, integers, float16, float32 and float64 are",
       n.integer("to"));
}

Results dropout(const Node &n) {
  if (n.hasInput(2) && llvm::is_contained(n.constant(2).values<int64_t>(), 1) &&
      !(n.hasInput(1) && n.constant(1).values<double>() == std::vector{0.0}))
    fail("training mode is supported only with a ratio of 0; export the model for inference");
  Tensor kept = broadcastTo(n[0].like(1), n[0].shape());
  return std::vector{n[0], n.version() < 10 ? kept : cast(kept, kBool)};
}

} // namespace

AdapterTable onnxPointwise() {
  return {
      {"Abs", direct(Function::Abs)},
      {"Add", direct(Function::Add)},
      {"And", direct(Function::And)},
      {"Ceil", direct(Function::Ceil)},
      {"Cos", direct(Function::Cos)},
      {"Div", direct(Function::Div)},
      {"Equal", direct(Function::Equal)},
      {"Erf", direct(Function::Erf)},
      {"Exp", direct(Function::Exp)},
      {"Floor", direct(Function::Floor)},
      {"Less", direct(Function::Less)},
      {"LessOrEqual", direct(Function::LessEqual)},
      {"Log", direct(Function::Log)},
      {"Mul", direct(Function::Mul)},
      {"Neg", direct(Function::Neg)},
      {"Or", direct(Function::Or)},
      {"Round", direct(Function::Round)},
      {"Sin", direct(Function::Sin)},
      {"Sqrt", direct(Function::Sqrt)},
      {"Sub", direct(Function::Sub)},
      {"Tanh", direct(Function::Tanh)},
      {"Where", direct(Function::Select)},
      {"Xor", direct(Function::Xor)},

      {"Cast", castTo},
      {"CastLike", [](const Node &n) { return cast(n[0], n[1].element()); }},
      {"Clip", clip},
      {"Dropout", dropout},
      {"Greater", [](const Node &n) { return n[1] < n[0]; }},
      {"GreaterOrEqual", [](const Node &n) { return n[1] <= n[0]; }},
      {"Identity", [](const Node &n) { return n[0]; }},
      {"IsInf",
       [](const Node &n) {
         return isInfinite(n[0], n.flag("detect_positive"), n.flag("detect_negative"));
       }},
      {"IsNaN", [](const Node &n) { return isNan(n[0]); }},
      {"Max", [](const Node &n) { return fold(Function::Max, n); }},
      {"Mean",
       [](const Node &n) {
         return fold(Function::Add, n) / n[0].likeSize(std::ssize(n.inputs()));
       }},
      {"Min", [](const Node &n) { return fold(Function::Min, n); }},
      {"Mod", [](const Node &n) { return n.flag("fmod") ? n[0] % n[1] : floorMod(n[0], n[1]); }},
      {"Not", [](const Node &n) { return !n[0]; }},
      {"Pow", [](const Node &n) { return power(n[0], n[1]); }},
      {"Reciprocal", [](const Node &n) { return 1 / n[0]; }},
      {"Sign", [](const Node &n) { return sign(n[0]); }},
      {"Sum", [](const Node &n) { return fold(Function::Add, n); }},

      {"Elu", [](const Node &n) { return elu(n[0], n.scalar("alpha")); }},
      {"Gelu",
       [](const Node &n) {
         return n.choice("approximate", {"none", "tanh"}) == 0 ? gelu(n[0]) : geluTanh(n[0]);
       }},
      {"HardSigmoid",
       [](const Node &n) { return hardSigmoid(n[0], n.scalar("alpha"), n.scalar("beta")); }},
      {"HardSwish",
       [](const Node &n) { return n[0] * hardSigmoid(n[0], n[0].like(1.0 / 6), n[0].like(0.5)); }},
      {"LeakyRelu", [](const Node &n) { return leakyRelu(n[0], n.scalar("alpha")); }},
      {"Mish", [](const Node &n) { return n[0] * tanh(softplus(n[0])); }},
      {"PRelu", [](const Node &n) { return leakyRelu(n[0], n[1]); }},
      {"Relu", [](const Node &n) { return relu(n[0]); }},
      {"Selu", [](const Node &n) { return n.real("gamma") * elu(n[0], n.scalar("alpha")); }},
      {"Sigmoid", [](const Node &n) { return sigmoid(n[0]); }},
      {"Softplus", [](const Node &n) { return softplus(n[0]); }},
      {"Softsign", [](const Node &n) { return softsign(n[0]); }},
  };
}

} // namespace opweave::ops
