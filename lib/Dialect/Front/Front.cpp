#include "opweave/Dialect/Front.h"

#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/WeaveTypes.h"
#include "opweave/Support/Error.h"

namespace opweave::front {
namespace {

bool hasType(mlir::Attribute attribute, AttributeType type) {
  switch (type) {
  case AttributeType::Int:
    return llvm::isa<mlir::IntegerAttr>(attribute);
  case AttributeType::Float:
    return llvm::isa<mlir::FloatAttr>(attribute);
  case AttributeType::String:
    return llvm::isa<mlir::StringAttr>(attribute);
  case AttributeType::Ints:
    return llvm::isa<mlir::DenseI64ArrayAttr>(attribute);
  case AttributeType::Floats:
    return llvm::isa<mlir::DenseF64ArrayAttr>(attribute);
  case AttributeType::Strings:
    return llvm::isa<mlir::ArrayAttr>(attribute);
  case AttributeType::Tensor:
    return llvm::isa<mlir::ElementsAttr>(attribute);
  default:
    return llvm::isa<mlir::UnitAttr>(attribute);
  }
}

void checkAttributes(const OperatorVersion &definition,
                     llvm::ArrayRef<mlir::NamedAttribute> attributes) {
  for (mlir::NamedAttribute attribute : attributes) {
    const AttributeDefinition *expected = definition.findAttribute(attribute.getName().strref());
    if (!expected)
      fail("it has no attribute '{}' in this opset", attribute.getName().str());
    if (!hasType(attribute.getValue(), expected->type))
      fail("attribute '{}' must be of type {}", expected->name, attributeTypeName(expected->type));
  }
  for (const AttributeDefinition &expected : definition.attributes)
    if (expected.isRequired && llvm::none_of(attributes, [&](mlir::NamedAttribute attribute) {
          return attribute.getName() == expected.name;
        }))
      fail("attribute '{}' is missing", expected.name);
}

void checkCount(const std::vector<ValueDefinition> &values, size_t count, const char *noun) {
  if (count > values.size() && (values.empty() || !values.back().isVariadic))
    fail("it has {} {}s, and takes at most {}", count, noun, values.size());
  for (size_t i = count; i < values.size(); ++i)
    if (!values[i].isOptional)
      fail("{} '{}' is missing", noun, values[i].name);
}

void checkOperandTypes(const OperatorVersion &definition, mlir::TypeRange operands) {
  std::map<std::string, std::string_view> chosen;
  for (auto [i, type] : llvm::enumerate(operands)) {
    const ValueDefinition &operand =
        definition.operands[std::min(i, definition.operands.size() - 1)];
    if (llvm::isa<mlir::NoneType>(type) && !operand.isOptional)
      fail("input '{}' is missing", operand.name);
    auto tensor = llvm::dyn_cast<weave::TensorType>(type);
    if (!tensor)
      continue;
    std::string_view name = tensor.getElement().name;
    auto variable = definition.types.find(operand.type);
    bool isVariable = variable != definition.types.end();
    std::vector<std::string> allowed = isVariable ? variable->second : std::vector{operand.type};
    if (!llvm::is_contained(allowed, name))
      fail("input '{}' is {}, and must be one of: {}", operand.name, name,
           fmt::join(allowed, ", "));
    std::string_view first = chosen.try_emplace(operand.type, name).first->second;
    if (first != name)
      fail("input '{}' is {}, and must be {} like the input before it", operand.name, name, first);
  }
}

} // namespace

const DialectDefinition *definitionsOf(mlir::Dialect *dialect) {
  auto *interface = dialect ? dialect->getRegisteredInterface<Definitions>() : nullptr;
  return interface ? &interface->definition : nullptr;
}

const OperatorVersion &definitionOf(mlir::Operation *op) {
  int64_t opset = op->getAttrOfType<mlir::IntegerAttr>(kOpset).getInt();
  const OperatorVersion *definition =
      definitionsOf(op->getDialect())->find(op->getName().stripDialect(), opset);
  if (!definition)
    fail("opset {} has no such operator", opset);
  return *definition;
}

void checkNode(const OperatorVersion &definition, mlir::TypeRange operands, size_t resultCount,
               llvm::ArrayRef<mlir::NamedAttribute> attributes) {
  checkCount(definition.operands, operands.size(), "input");
  checkCount(definition.results, resultCount, "output");
  checkOperandTypes(definition, operands);
  checkAttributes(definition, attributes);
}

void checkFrontOp(mlir::Operation *op) {
  mlir::NamedAttrList attributes(op->getAttrDictionary());
  attributes.erase(kOpset);
  checkNode(definitionOf(op), op->getOperandTypes(), op->getNumResults(), attributes);
}

mlir::LogicalResult verifyFrontOp(mlir::Operation *op) {
  return diagnose(op->getLoc(), [&] { checkFrontOp(op); });
}

mlir::Attribute toAttribute(mlir::MLIRContext *context, const AttributeValue &value) {
  mlir::Builder builder(context);
  if (const auto *number = std::get_if<int64_t>(&value))
    return builder.getI64IntegerAttr(*number);
  if (const auto *number = std::get_if<double>(&value))
    return builder.getF64FloatAttr(*number);
  if (const auto *text = std::get_if<std::string>(&value))
    return builder.getStringAttr(*text);
  if (const auto *numbers = std::get_if<std::vector<int64_t>>(&value))
    return builder.getDenseI64ArrayAttr(*numbers);
  if (const auto *numbers = std::get_if<std::vector<double>>(&value))
    return builder.getDenseF64ArrayAttr(*numbers);
  return builder.getStrArrayAttr(
      llvm::to_vector_of<llvm::StringRef>(std::get<std::vector<std::string>>(value)));
}

} // namespace opweave::front
