// Verifies front ops against their definitions.
#include "opweave/Dialect/Front.h"

#include "opweave/Dialect/Diagnostics.h"

namespace opweave::front {
namespace {

void checkFields(const DialectDefinition &dialect, const std::vector<AttributeDefinition> &fields,
                 mlir::DictionaryAttr values, bool isUnion = false) {
  std::vector<std::string> names;
  for (const AttributeDefinition &field : fields)
    names.push_back(field.name);
  for (mlir::NamedAttribute value : values)
    if (std::string name = value.getName().str();
        name != kNestedOperator && !llvm::is_contained(names, name))
      fail("it has no attribute '{}' in this opset{}", name, didYouMean(name, names));
  for (const AttributeDefinition &field : fields) {
    if (mlir::Attribute value = values.get(field.name))
      checkAttribute(dialect, field, value);
    else if (field.isRequired && !isUnion)
      fail("attribute '{}' is missing", field.name);
  }
}

bool isCaseOf(const EnumDefinition &type, mlir::Attribute value) {
  auto choice = llvm::dyn_cast<weave::CaseAttr>(value);
  if (choice && !llvm::is_contained(type.values, choice.getName()))
    fail("'{}' is not one of: {}", choice.getName().str(), fmt::join(type.values, ", "));
  return !!choice;
}

bool hasType(const DialectDefinition &dialect, const std::string &type, mlir::Attribute value) {
  auto integer = llvm::dyn_cast<mlir::IntegerAttr>(value);
  if (type == "int" || type == "uint")
    return integer && integer.getType().isSignlessInteger(64) &&
           (type == "int" || integer.getInt() >= 0);
  if (type == "bool")
    return llvm::isa<mlir::BoolAttr>(value);
  if (type == "float" || type == "string")
    return type == "float" ? llvm::isa<mlir::FloatAttr>(value) : llvm::isa<mlir::StringAttr>(value);
  if (type == "tensor" || type == "opaque")
    return type == "tensor" ? llvm::isa<mlir::ElementsAttr>(value)
                            : llvm::isa<mlir::UnitAttr>(value);
  if (auto found = dialect.enums.find(type); found != dialect.enums.end()) {
    auto flags = llvm::dyn_cast<mlir::ArrayAttr>(value);
    auto isCase = [&](mlir::Attribute flag) { return isCaseOf(found->second, flag); };
    return found->second.isFlags ? flags && llvm::all_of(flags, isCase) : isCase(value);
  }
  auto fields = llvm::dyn_cast<mlir::DictionaryAttr>(value);
  if (!fields)
    return false;
  if (auto found = dialect.structs.find(type); found != dialect.structs.end()) {
    checkFields(dialect, found->second.fields, fields, found->second.isUnion);
    return !found->second.isUnion || fields.size() == 1;
  }
  auto name = fields.getAs<mlir::StringAttr>(kNestedOperator);
  if (name)
    checkFields(dialect, dialect.get(name.strref(), dialect.defaultVersion).attributes, fields);
  return !!name;
}

bool isListOf(const DialectDefinition &dialect, const std::string &type, mlir::Attribute value) {
  if (auto integers = llvm::dyn_cast<mlir::DenseI64ArrayAttr>(value))
    return type == "int" || (type == "uint" &&
                             llvm::all_of(integers.asArrayRef(), [](int64_t i) { return i >= 0; }));
  if (type == "int" || type == "uint" || type == "float")
    return type == "float" && llvm::isa<mlir::DenseF64ArrayAttr>(value);
  auto list = llvm::dyn_cast<mlir::ArrayAttr>(value);
  return list && llvm::all_of(list, [&](mlir::Attribute a) { return hasType(dialect, type, a); });
}

int64_t opsetOf(mlir::Operation *op) {
  auto opset = op->getAttrOfType<mlir::IntegerAttr>(kOpset);
  return opset ? opset.getInt() : definitionsOf(op->getDialect())->defaultVersion;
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
    if (!tensor || operand.type.empty())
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

void checkAttribute(const DialectDefinition &dialect, const AttributeDefinition &definition,
                    mlir::Attribute value) {
  if (!(definition.isList ? isListOf : hasType)(dialect, definition.type, value))
    fail("attribute '{}' must be of type {}", definition.name, definition.typeText());
}

Operator::Operator(mlir::Operation *op)
    : Operator(*definitionsOf(op->getDialect()), op->getName().stripDialect(), opsetOf(op)) {}

void Operator::check(mlir::TypeRange operands, size_t resultCount,
                     mlir::DictionaryAttr attributes) const {
  checkCount(definition->operands, operands.size(), "input");
  checkCount(definition->results, resultCount, "output");
  checkOperandTypes(*definition, operands);
  checkFields(*dialect, definition->attributes, attributes);
}

mlir::Operation *
Operator::create(mlir::OpBuilder &builder, mlir::Location location, mlir::ValueRange operands,
                 mlir::TypeRange results, mlir::DictionaryAttr attributes,
                 llvm::MutableArrayRef<std::unique_ptr<mlir::Region>> graphs) const {
  check(operands.getTypes(), results.size(), attributes);
  mlir::OperationState state(location, dialect->name + "." + name, operands, results,
                             attributes.getValue());
  if (dialect->oldestVersion != dialect->newestVersion || opset != dialect->defaultVersion)
    state.addAttribute(kOpset, builder.getI64IntegerAttr(opset));
  state.addRegions(graphs);
  return builder.create(state);
}

mlir::DictionaryAttr attributesOf(mlir::Operation *op) {
  mlir::NamedAttrList attributes(op->getAttrDictionary());
  attributes.erase(kOpset);
  return attributes.getDictionary(op->getContext());
}

mlir::LogicalResult verifyFrontOp(mlir::Operation *op) {
  return diagnose(op->getLoc(), [&] {
    Operator(op).check(op->getOperandTypes(), op->getNumResults(), attributesOf(op));
  });
}

} // namespace opweave::front
