// Activations, elementwise layers, conversions and reductions.
#include "Tables.h"

#include <cmath>

namespace opweave::ops {
namespace {

using weave::Function;
using Unary = Tensor (*)(Tensor);
using Binary = Tensor (*)(Tensor, Tensor);

template <typename Value>
Value chosen(const Node &n, llvm::StringRef attribute, const llvm::StringMap<Value> &choices) {
  return choices.at(n.get<weave::CaseAttr>(attribute).getName());
}

/// `prefix` leads to the fields of an ActivationDescriptor.
Tensor activation(const Node &n, const std::string &prefix, Tensor x) {
  auto parameter = [&](const char *name) {
    return x.like(n.has(prefix + name) ? n.real(prefix + name) : 0);
  };
  if (llvm::StringRef name = n.get<weave::CaseAttr>(prefix + "Function").getName();
      !x.element().isFloat() && !llvm::is_contained({"ReLu", "BoundedReLu", "Abs", "Square"}, name))
    fail("{} needs floats, or integers with Scales in InputInfos", name.str());
  Tensor a = parameter("A"), b = parameter("B");
  return chosen<std::function<Tensor()>>(
      n, prefix + "Function",
      {{"Sigmoid", [&] { return sigmoid(x); }},
       {"TanH", [&] { return a * tanh(b * x); }},
       {"Linear", [&] { return a * x + b; }},
       {"ReLu", [&] { return relu(x); }},
       {"BoundedReLu", [&] { return clamp(x, b, a); }},
       {"SoftReLu", [&] { return softplus(x); }},
       {"LeakyReLu", [&] { return leakyRelu(x, a); }},
       {"Abs", [&] { return abs(x); }},
       {"Sqrt", [&] { return sqrt(x); }},
       {"Square", [&] { return x * x; }},
       {"Elu", [&] { return elu(x, a); }},
       {"HardSwish", [&] { return x * hardSigmoid(x, x.like(1.0 / 6), x.like(0.5)); }},
       {"Gelu", [&] { return gelu(x); }}})();
}

Tensor unary(const Node &n) {
  return chosen<Unary>(n, "Operation",
                       {{"Abs", abs},
                        {"Exp", exp},
                        {"Sqrt", sqrt},
                        {"Rsqrt", [](Tensor x) { return 1 / sqrt(x); }},
                        {"Neg", [](Tensor x) { return -x; }},
                        {"LogicalNot", [](Tensor x) { return !cast(x, kBool); }},
                        {"Log", log},
                        {"Sin", sin},
                        {"Ceil", ceil}})(n[0]);
}

Tensor binary(llvm::StringRef operation, const Node &n) {
  static const llvm::StringMap<Binary> kOperations{
      {"Add", [](Tensor a, Tensor b) { return a + b; }},
      {"Div", [](Tensor a, Tensor b) { return a / b; }},
      {"Maximum", [](Tensor a, Tensor b) { return maximum(a, b); }},
      {"Minimum", [](Tensor a, Tensor b) { return minimum(a, b); }},
      {"Mul", [](Tensor a, Tensor b) { return a * b; }},
      {"Sub", [](Tensor a, Tensor b) { return a - b; }},
      {"SqDiff", [](Tensor a, Tensor b) { return power(a - b, a.like(2)); }},
      {"Power", power},
      {"Equal", [](Tensor a, Tensor b) { return equal(a, b); }},
      {"Greater", [](Tensor a, Tensor b) { return b < a; }},
      {"GreaterOrEqual", [](Tensor a, Tensor b) { return b <= a; }},
      {"Less", [](Tensor a, Tensor b) { return a < b; }},
      {"LessOrEqual", [](Tensor a, Tensor b) { return a <= b; }},
      {"NotEqual", [](Tensor a, Tensor b) { return !equal(a, b); }},
      {"LogicalAnd", [](Tensor a, Tensor b) { return a & b; }},
      {"LogicalOr", [](Tensor a, Tensor b) { return a | b; }}};
  return kOperations.at(operation)(n[0], n[1]);
}

Tensor binaryByAttribute(const Node &n) {
  return binary(n.get<weave::CaseAttr>("Operation").getName(), n);
}

Tensor castStored(const Node &n) {
  std::optional<ElementType> type = givenType(n);
  if (!type)
    fail("its output needs a DataType in OutputInfos, or a declared type");
  return cast(n[0], *type);
}

/// The conventions round it.
Tensor toBeQuantized(const Node &n) {
  if (!outputInfo(n).isQuantized())
    fail("its output needs Scales and an integer DataType in OutputInfos");
  return floatInput(n, 0);
}

Tensor fakeQuantization(const Node &n) {
  auto low = static_cast<float>(n.real("Min")), high = static_cast<float>(n.real("Max"));
  float offset = -low * 255 / (high - low);
  if (!(low < high) || !std::isfinite(offset))
    fail("Min must be below Max");
  Tensor x = floatInput(n, 0);
  return clamp(roundAwayFromZero(x / ((high - low) / 255)) + std::trunc(offset), x.like(0),
               x.like(255));
}

Tensor reduction(const Node &n, llvm::StringRef operation) {
  static const llvm::StringMap<Function> kFunctions{{"Sum", Function::Add},
                                                    {"Max", Function::Max},
                                                    {"Min", Function::Min},
                                                    {"Prod", Function::Mul}};
  Axes axes = reducedAxes(n);
  // The mean of plain integers fits their type even where their sum does not.
  Tensor y = operation != "Mean"          ? reduce(kFunctions.at(operation), n[0], axes)
             : n[0].element().isInteger() ? cast(mean(cast(n[0], kInt64), axes), n[0].element())
                                          : mean(n[0], axes);
  return n.flag("KeepDims") ? y : squeeze(y, axes);
}

Tensor argMinMax(const Node &n) {
  ElementType type = givenType(n).value_or(armnnType(n, "Output_Type"));
  if (type != kInt32 && type != kInt64)
    fail("its output must be Signed32 or Signed64");
  Axes axes{n.integer("Axis")};
  Function extreme = n.is("Function", "Max") ? Function::Max : Function::Min;
  return cast(squeeze(argExtreme(extreme, n[0], axes, /*takesLast=*/false), axes), type);
}

} // namespace

Tensor activated(const Node &n, llvm::StringRef attribute, Tensor x) {
  return n.has(attribute) ? activation(n, attribute.str() + ".", x) : x;
}

Axes reducedAxes(const Node &n) {
  Axes axes;
  for (int64_t axis : n.integers(n.op.name == "Mean" ? "Axis" : "vAxis", {}))
    if (!llvm::is_contained(axes, n[0].axis(axis)))
      axes.push_back(n[0].axis(axis));
  return axes.empty() ? axesFrom(0, n[0].rank()) : axes;
}

AdapterTable armnnElements() {
  AdapterTable table{
      {"Activation", [](const Node &n) { return activation(n, "", n[0]); }},
      {"ArgMinMax", argMinMax},
      {"Cast", castStored},
      {"Comparison", binaryByAttribute},
      {"ConvertFp16ToFp32", [](const Node &n) { return cast(floatInput(n, 0), kFloat32); }},
      {"ConvertFp32ToFp16", [](const Node &n) { return cast(floatInput(n, 0), kFloat16); }},
      {"Dequantize", [](const Node &n) { return cast(floatInput(n, 0), kFloat32); }},
      {"ElementwiseBinary", binaryByAttribute},
      {"ElementwiseUnary", unary},
      {"FakeQuantization", fakeQuantization},
      {"Floor", [](const Node &n) { return floor(n[0]); }},
      {"LogicalBinary", binaryByAttribute},
      {"Mean", [](const Node &n) { return reduction(n, "Mean"); }},
      {"Prelu", [](const Node &n) { return leakyRelu(n[0], n[1]); }},
      {"Quantize", toBeQuantized},
      {"Reduce",
       [](const Node &n) {
         return reduction(n, n.get<weave::CaseAttr>("ReduceOperation").getName());
       }},
  };
  for (auto [layer, operation] : {std::pair("Addition", "Add"),
                                  {"Division", "Div"},
                                  {"Maximum", "Maximum"},
                                  {"Minimum", "Minimum"},
                                  {"Multiplication", "Mul"},
                                  {"Subtraction", "Sub"}})
    table[layer] = [operation](const Node &n) { return binary(operation, n); };
  return table;
}

} // namespace opweave::ops
