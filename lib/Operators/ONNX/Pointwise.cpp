#include "Tables.h"
#include "opweave/Operators/Conversions.h"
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

Adapter unary(Tensor (*meaning)(Tensor)) {
  return [=](const Node &n) { return meaning(n[0]); };
}

Tensor reinterpretBits(const Node &n) {
  ElementType type = onnxType(n, "to");
  if (bitsOf(type) != bitsOf(n[0].element()))
    fail("{} and {} differ in width", n[0].element().name, type.name);
  Tensor x = n[0].element() == kBool ? cast(n[0], kUInt8) : n[0];
  return type == kBool ? cast(x, kBool) : bitcast(x, type);
}

Tensor castTo(const Node &n, ElementType type) {
  if (type.code == OPWEAVE_FLOAT8E8M0)
    return toPowerOfTwo(
        n[0], static_cast<PowerRounding>(n.choice("round_mode", {"up", "down", "nearest"})),
        n.flag("saturate"));
  if (type.isEncoded() && !isReal(type) && isReal(n[0].element())) {
    // ONNX leaves a float that is out of range open, and its reference gives 0.
    auto [low, high] = rangeOf(type);
    Tensor x = widen(n[0]);
    return cast(where((low - 1 < x) & (x < high + 1), x, x.like(0)), type);
  }
  bool saturates = isReal(type) && type.bytes == 1 && n.flag("saturate");
  return saturates ? saturatingCast(n[0], type) : cast(n[0], type);
}

Tensor shift(const Node &n) {
  Tensor x = n[0], count = n[1];
  if (n.choice("direction", {"LEFT", "RIGHT"}) == 0)
    return x << count;
  // The complement of a negative number has no sign bit to extend.
  return x.element().isSigned() ? where(x < 0, ~(~x >> count), x >> count) : x >> count;
}

} // namespace

ElementType onnxType(const Node &n, llvm::StringRef attribute) {
  if (std::optional<ElementType> type = findElementType(n.integer(attribute)))
    return *type;
  fail("ONNX's element type {} is not supported; bool, integers and floats are",
       n.integer(attribute));
}

AdapterTable onnxPointwise() {
  return {
      {"Abs", direct(Function::Abs)},
      {"Add", direct(Function::Add)},
      {"And", direct(Function::And)},
      {"Atan", direct(Function::Atan)},
      {"BitwiseAnd", direct(Function::And)},
      {"BitwiseOr", direct(Function::Or)},
      {"BitwiseXor", direct(Function::Xor)},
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

      {"Acos", unary(acos)},
      {"Acosh", unary(acosh)},
      {"Asin", unary(asin)},
      {"Asinh", unary(asinh)},
      {"Atanh", unary(atanh)},
      {"Cosh", unary(cosh)},
      {"Expm1", unary(expm1)},
      {"Log1p", unary(log1p)},
      {"Sinh", unary(sinh)},
      {"Tan", unary(tan)},

      {"BitCast", reinterpretBits},
      {"BitShift", shift},
      {"BitwiseNot", [](const Node &n) { return ~n[0]; }},
      {"Cast", [](const Node &n) { return castTo(n, onnxType(n, "to")); }},
      {"CastLike", [](const Node &n) { return castTo(n, n[1].element()); }},
      {"Clip", clip},
      {"Greater", [](const Node &n) { return n[1] < n[0]; }},
      {"GreaterOrEqual", [](const Node &n) { return n[1] <= n[0]; }},
      {"Identity", [](const Node &n) { return n[0]; }},
      {"IsInf",
       [](const Node &n) {
         return isInfinite(widen(n[0]), n.flag("detect_positive"), n.flag("detect_negative"));
       }},
      {"IsNaN", [](const Node &n) { return isNan(widen(n[0])); }},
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
  };
}

} // namespace opweave::ops
