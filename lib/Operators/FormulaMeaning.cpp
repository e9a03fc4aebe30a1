// An operator that is defined by a formula. Its functions are the operator library's. A number has
// no type until it meets a tensor, and then takes that tensor's.
#include "Meanings.h"
#include "opweave/Operators/Library.h"

#include <cmath>
#include <numbers>
#include <variant>

namespace opweave::ops {
namespace {

using weave::Function;
using Arguments = std::span<const Tensor>;

struct Callable {
  size_t arity;
  std::function<Tensor(Arguments)> call;
};

Callable of(Tensor (*function)(Tensor)) {
  return {1, [=](Arguments a) { return function(a[0]); }};
}
Callable of2(Tensor (*function)(Tensor, Tensor)) {
  return {2, [=](Arguments a) { return function(a[0], a[1]); }};
}
Callable of3(Tensor (*function)(Tensor, Tensor, Tensor)) {
  return {3, [=](Arguments a) { return function(a[0], a[1], a[2]); }};
}

Tensor truth(Tensor x) { return cast(x, kBool); }

const std::multimap<std::string, Callable> &callables() {
  static const std::multimap<std::string, Callable> kCallables{
      {"+", of2(operator+)},
      {"-", of2(operator-)},
      {"-", of(operator-)},
      {"*", of2(operator*)},
      {"/", of2(operator/)},
      {"%", of2(operator%)},
      {"<", of2(operator<)},
      {"<=", of2(operator<=)},
      {">", of2([](Tensor a, Tensor b) { return b < a; })},
      {">=", of2([](Tensor a, Tensor b) { return b <= a; })},
      {"==", of2(equal)},
      {"!=", of2([](Tensor a, Tensor b) { return !equal(a, b); })},
      {"!", of([](Tensor a) { return !truth(a); })},
      {"&&", of2([](Tensor a, Tensor b) { return truth(a) & truth(b); })},
      {"||", of2([](Tensor a, Tensor b) { return truth(a) | truth(b); })},
      {"where", of3([](Tensor c, Tensor a, Tensor b) { return where(truth(c), a, b); })},
      {"bit_count", of([](Tensor a) { return elementwise(Function::BitCount, {a}); })},
      {"bit_and", of2(operator&)},
      {"bit_or", of2(operator|)},
      {"bit_xor", of2(operator^)},
      {"bit_not", of(operator~)},
      {"shift_left", of2(operator<<)},
      {"shift_right", of2(operator>>)},
      {"abs", of(abs)},
      {"sign", of(sign)},
      {"min", of2(minimum)},
      {"max", of2(maximum)},
      {"clamp", of3(clamp)},
      {"floor", of(floor)},
      {"ceil", of(ceil)},
      {"round", of(roundToEven)},
      {"trunc", of(truncate)},
      {"floor_mod", of2(floorMod)},
      {"pow", of2(power)},
      {"sqrt", of(sqrt)},
      {"exp", of(exp)},
      {"expm1", of(expm1)},
      {"log", of(log)},
      {"log1p", of(log1p)},
      {"erf", of(erf)},
      {"sin", of(sin)},
      {"cos", of(cos)},
      {"tan", of(tan)},
      {"asin", of(asin)},
      {"acos", of(acos)},
      {"atan", of(atan)},
      {"atan2", of2(atan2)},
      {"sinh", of(sinh)},
      {"cosh", of(cosh)},
      {"tanh", of(tanh)},
      {"asinh", of(asinh)},
      {"acosh", of(acosh)},
      {"atanh", of(atanh)},
      {"relu", of(relu)},
      {"leaky_relu", of2(leakyRelu)},
      {"sigmoid", of(sigmoid)},
      {"hard_sigmoid", of3(hardSigmoid)},
      {"elu", of2(elu)},
      {"softplus", of(softplus)},
      {"softsign", of(softsign)},
      {"gelu", of(gelu)},
  };
  return kCallables;
}

const Callable &findCallable(const Formula &call) {
  auto [first, end] = callables().equal_range(call.word);
  for (auto entry = first; entry != end; ++entry)
    if (entry->second.arity == call.arguments.size())
      return entry->second;
  if (first != end)
    fail("the function '{}' takes {} argument(s)", call.word, first->second.arity);
  auto names = llvm::make_first_range(callables());
  fail("there is no function '{}'{}", call.word,
       didYouMean(call.word, {names.begin(), names.end()}));
}

std::optional<double> namedConstant(const std::string &name) {
  if (name == "pi" || name == "inf")
    return name == "pi" ? std::numbers::pi : std::numeric_limits<double>::infinity();
  return std::nullopt;
}

mlir::Attribute numberIn(mlir::Attribute attribute) {
  if (auto fields = llvm::dyn_cast<mlir::DictionaryAttr>(attribute); fields && fields.size() == 1)
    attribute = fields.begin()->getValue();
  if (!llvm::isa<mlir::IntegerAttr, mlir::FloatAttr>(attribute))
    fail("an attribute that is used as a number holds none");
  return attribute;
}

int64_t integerIn(mlir::Attribute number) {
  return llvm::cast<mlir::IntegerAttr>(number).getValue().zext(64).getSExtValue();
}

class FormulaEvaluator {
public:
  /// A tensor, or a number attribute.
  using Value = std::variant<Tensor, mlir::Attribute>;

  explicit FormulaEvaluator(const Node &node) : node(node), builder(node.graph().context()) {}

  Tensor run() {
    Tensor result = typed(evaluate(*node.op.definition->formula), node[0].element(), true);
    const std::string &type = node.op.definition->results[0].type;
    result = cast(result, findElementType(type).value_or(result.element()));
    for (auto [operand, value] : llvm::zip(node.op.definition->operands, node.operands))
      if (!type.empty() && operand.type == type && value)
        result = cast(result, weave::typeOf(value).getElement());
    // The result has the shape of all operands, also of those that the formula leaves out.
    Shape shape = result.shape();
    for (mlir::Value operand : node.operands)
      shape = operand ? broadcastShapes(shape, weave::shapeOf(operand)) : shape;
    return broadcastTo(result, shape);
  }

private:
  Value evaluate(const Formula &formula) {
    if (formula.kind == Formula::Kind::Call)
      return call(formula);
    llvm::StringRef word = formula.word;
    if (formula.kind == Formula::Kind::Number) {
      double real = 0;
      if (int64_t integer = 0; !word.getAsInteger(10, integer))
        return builder.getI64IntegerAttr(integer);
      word.getAsDouble(real);
      return builder.getF64FloatAttr(real);
    }
    for (auto [i, operand] : llvm::enumerate(node.op.definition->operands))
      if (operand.name == word)
        return node[i];
    if (!node.op.definition->findAttribute(word.split('.').first))
      return builder.getF64FloatAttr(namedConstant(formula.word).value());
    return numberIn(node.get<mlir::Attribute>(word));
  }

  Value call(const Formula &formula) {
    std::vector<Value> values;
    for (const Formula &argument : formula.arguments)
      values.push_back(evaluate(argument));
    if (auto *number = std::get_if<mlir::Attribute>(values.data());
        number && formula.word == "-" && values.size() == 1) {
      if (auto real = llvm::dyn_cast<mlir::FloatAttr>(*number))
        return builder.getF64FloatAttr(-real.getValueAsDouble());
      return builder.getIntegerAttr(builder.getI64Type(),
                                    -llvm::cast<mlir::IntegerAttr>(*number).getValue().zext(64));
    }

    bool isWhere = formula.word == "where", isLogic = formula.word == "&&" || formula.word == "||";
    std::optional<ElementType> common;
    for (const Value &value : llvm::drop_begin(values, isWhere))
      if (const auto *tensor = std::get_if<Tensor>(&value); tensor && (!common || common->isBool()))
        common = tensor->element();
    // Truth values that meet a number, or arithmetic, count in the first operand's type.
    bool hasNumber = llvm::any_of(values, [](const Value &v) { return v.index() == 1; });
    bool keepsTruth = isLogic || isWhere || formula.word[0] == '!' || formula.word == "==";
    if (!common || (common->isBool() && (hasNumber || !keepsTruth)))
      common = node[0].element();
    bool isBound = formula.word == "min" || formula.word == "max" || formula.word == "clamp";
    std::vector<Tensor> arguments;
    for (const Value &value : values) {
      bool isExponent = formula.word == "pow" && arguments.size() == 1 && !common->isFloat();
      arguments.push_back(typed(value, isExponent ? kFloat64 : *common, isBound));
      if (arguments.back().element().isBool() && !isLogic && !(isWhere && arguments.size() == 1))
        arguments.back() = cast(arguments.back(), *common);
    }
    return findCallable(formula).call(arguments);
  }

  Tensor typed(const Value &value, ElementType type, bool mayTruncate) {
    if (const auto *tensor = std::get_if<Tensor>(&value))
      return *tensor;
    auto number = std::get<mlir::Attribute>(value);
    auto real = llvm::dyn_cast<mlir::FloatAttr>(number);
    double wanted = real ? real.getValueAsDouble() : static_cast<double>(integerIn(number));
    // A union's 64 bits may stand for a large uint64.
    bool fits = type.isFloat() || (!real && type.bytes == 8) ||
                HostTensor::scalar(type, wanted).values<double>()[0] == wanted;
    if (!fits && !mayTruncate)
      fail("its formula uses {}, which {} cannot hold", wanted, type.name);
    if (!fits)
      return node.graph().constant(HostTensor::scalar(type, wanted));
    return scalarOf(node.graph(), std::get<mlir::Attribute>(value), type);
  }

  const Node &node;
  mlir::Builder builder;
};

} // namespace

Tensor scalarOf(Graph &graph, mlir::Attribute number, ElementType type) {
  number = numberIn(number);
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(number))
    return graph.constant(HostTensor::scalar(type, real.getValueAsDouble()));
  int64_t integer = integerIn(number);
  return graph.constant(
      HostTensor::of<int64_t>(type, {}, {type.isBool() ? integer != 0 : integer}));
}

void checkFormula(const Formula &formula, const OperatorVersion &definition) {
  for (const Formula &argument : formula.arguments)
    checkFormula(argument, definition);
  if (formula.kind == Formula::Kind::Call)
    findCallable(formula);
  if (formula.kind != Formula::Kind::Name || namedConstant(formula.word))
    return;
  std::vector<std::string> names;
  for (const ValueDefinition &operand : definition.operands)
    names.push_back(operand.name);
  for (const AttributeDefinition &attribute : definition.attributes)
    names.push_back(attribute.name);
  std::string name = formula.word.substr(0, formula.word.find('.'));
  if (!llvm::is_contained(names, name) || (name != formula.word && !definition.findAttribute(name)))
    fail("its formula uses '{}', which is neither an operand nor an attribute{}", formula.word,
         didYouMean(name, names));
}

Tensor lowerFormula(const Node &node) { return FormulaEvaluator(node).run(); }

} // namespace opweave::ops
