#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/Measures.h"

namespace opweave::ops {
namespace {

std::vector<mlir::Value> presentOperands(mlir::Operation *op) {
  std::vector<mlir::Value> operands;
  for (mlir::Value operand : op->getOperands())
    operands.push_back(llvm::isa<mlir::NoneType>(operand.getType()) ? nullptr : operand);
  return operands;
}

std::vector<weave::TensorType> declaredResults(mlir::Operation *op) {
  std::vector<weave::TensorType> types;
  for (mlir::Type type : op->getResultTypes())
    types.push_back(llvm::dyn_cast<weave::TensorType>(type));
  return types;
}

} // namespace

Node::Node(Graph &graph, front::Operator op, std::vector<mlir::Value> operands,
           std::vector<weave::TensorType> results, mlir::DictionaryAttr attributes)
    : op(std::move(op)), operands(std::move(operands)), results(std::move(results)),
      attributes(attributes), owner(&graph) {
  llvm::SmallVector<mlir::Type> types;
  for (mlir::Value operand : this->operands)
    types.push_back(operand ? operand.getType() : mlir::NoneType::get(graph.context()));
  this->op.check(types, resultCount(), attributes);
}

Node::Node(Graph &graph, mlir::Operation *op)
    : Node(graph, front::Operator(op), presentOperands(op), declaredResults(op),
           front::attributesOf(op)) {
  source = op;
}

Node Node::nest(mlir::Attribute nested, Tensor x) const {
  auto fields = llvm::cast<mlir::DictionaryAttr>(nested);
  front::Operator inner(*op.dialect,
                        fields.getAs<mlir::StringAttr>(front::kNestedOperator).strref(), op.opset);
  if (inner.definition->operands.size() != 1 || inner.definition->results.size() != 1)
    fail("{} cannot be an activation, which has one input and one output", inner.name);
  Node node(*owner, inner, {x.value()}, {x.type()}, fields);
  node.depth = depth + 1;
  return node;
}

weave::TensorType Node::declared(size_t result) const {
  if (result >= results.size() || !results[result])
    fail("its output '{}' needs a declared type and shape", op.definition->results[result].name);
  return results[result];
}

Tensor Node::operator[](size_t position) const {
  if (!hasInput(position))
    fail("input {} is missing", position);
  return {*owner, operands[position]};
}

std::vector<Tensor> Node::inputs() const {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < operands.size(); ++i)
    tensors.push_back((*this)[i]);
  return tensors;
}

void Node::failOnAttributeType(llvm::StringRef name) {
  fail("its definition gives attribute '{}' another type than the built-in operator of that name "
       "has",
       name.str());
}

void Node::failOnRunTimeInput(size_t position) const {
  fail("input '{}' must be known at compile time; fix the model's sizes with --shape, or export "
       "that input as a constant",
       op.definition->operands[position].name);
}

Shape Node::sizes(size_t position) const { return measureSizes((*this)[position]); }

bool Node::isConstant(size_t position) const {
  mlir::Value value = (*this)[position].value();
  std::optional<Shape> sizes = evaluateSizes(value);
  return sizes ? opweave::isConstant(*sizes) : evaluateConstant(value).has_value();
}

std::vector<int64_t> Node::integers(size_t position) const {
  std::optional<Shape> values = evaluateSizes((*this)[position].value());
  if (!values || !opweave::isConstant(*values))
    failOnRunTimeInput(position);
  return evaluate(*values, {});
}

HostTensor Node::constant(size_t position) const {
  if (std::optional<HostTensor> tensor = evaluateConstant((*this)[position].value()))
    return *tensor;
  failOnRunTimeInput(position);
}

mlir::Attribute Node::find(llvm::StringRef name) const {
  if (auto [outer, field] = name.rsplit('.'); !field.empty()) {
    auto fields = llvm::dyn_cast_if_present<mlir::DictionaryAttr>(find(outer));
    return fields ? fields.get(field) : nullptr;
  }
  const AttributeDefinition *definition = op.definition->findAttribute(name);
  if (mlir::Attribute given = attributes.get(name);
      given || !definition || !definition->defaultValue)
    return given;
  return front::AttributeReader(owner->context(), *op.dialect)
      .read(*definition, *definition->defaultValue);
}

mlir::Attribute Node::require(llvm::StringRef name) const {
  if (mlir::Attribute attribute = find(name))
    return attribute;
  fail("attribute '{}' is missing", name.str());
}

size_t Node::choice(llvm::StringRef name, std::initializer_list<std::string_view> choices) const {
  const auto *found = llvm::find(choices, text(name));
  if (found == choices.end())
    fail("attribute '{}' is '{}', and must be one of: {}", name.str(), text(name),
         fmt::join(choices, ", "));
  return found - choices.begin();
}

std::vector<int64_t> Node::integers(llvm::StringRef name, std::vector<int64_t> otherwise) const {
  return has(name) ? get<mlir::DenseI64ArrayAttr>(name).asArrayRef().vec() : std::move(otherwise);
}

} // namespace opweave::ops
