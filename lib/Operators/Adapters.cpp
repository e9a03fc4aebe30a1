#include "ONNX/Tables.h"
#include "opweave/Dialect/Front.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {

const Adapter *findAdapter(mlir::OperationName name) {
  static const AdapterTable onnxAdapters = [] {
    AdapterTable all;
    for (auto table : {onnxPointwise, onnxNetwork, onnxReductions, onnxShapes, onnxIndexing})
      all.merge(table());
    return all;
  }();
  auto found = onnxAdapters.find(std::string_view(name.stripDialect()));
  return name.getDialectNamespace() == "onnx" && found != onnxAdapters.end() ? &found->second
                                                                             : nullptr;
}

Node::Node(mlir::Operation *op, Graph &graph) : op(op), owner(graph) { front::checkFrontOp(op); }

int64_t Node::version() const { return front::definitionOf(op).since; }

bool Node::hasInput(size_t position) const {
  return position < op->getNumOperands() &&
         !llvm::isa<mlir::NoneType>(op->getOperand(position).getType());
}

std::vector<Tensor> Node::inputs() const {
  std::vector<Tensor> tensors;
  for (mlir::Value operand : op->getOperands())
    tensors.emplace_back(owner, operand);
  return tensors;
}

void Node::failOnRunTimeInput(size_t position) const {
  fail("input '{}' must be known at compile time; fix the model's sizes with --shape, or export "
       "that input as a constant",
       front::definitionOf(op).operands[position].name);
}

Shape Node::sizes(size_t position) const {
  if (std::optional<Shape> sizes = evaluateSizes(op->getOperand(position)))
    return *sizes;
  failOnRunTimeInput(position);
}

std::vector<int64_t> Node::integers(size_t position) const {
  Shape values = sizes(position);
  if (!isConstant(values))
    failOnRunTimeInput(position);
  return evaluate(values, {});
}

HostTensor Node::constant(size_t position) const {
  if (std::optional<HostTensor> tensor = evaluateConstant(op->getOperand(position)))
    return *tensor;
  failOnRunTimeInput(position);
}

mlir::Attribute Node::find(llvm::StringRef name) const {
  const AttributeDefinition *definition = front::definitionOf(op).findAttribute(name);
  if (mlir::Attribute given = op->getAttr(name); given || !definition || !definition->defaultValue)
    return given;
  return front::toAttribute(op->getContext(), *definition->defaultValue);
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
