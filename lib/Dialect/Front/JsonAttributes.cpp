#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Support/Limits.h"

namespace opweave::front {
namespace {

/// Appends the numbers of a nested array, which must be of `shape`.
void flatten(const Json &value, std::span<const int64_t> shape, std::vector<Json> &numbers) {
  if (shape.empty())
    return numbers.push_back(value);
  std::vector<Json> rows = value.elements();
  if (std::ssize(rows) != shape[0])
    value.fail("it has {} entries, and the first at this depth has {}", rows.size(), shape[0]);
  for (const Json &row : rows)
    flatten(row, shape.subspan(1), numbers);
}

} // namespace

ElementType readElementType(const Json &name) {
  if (std::optional<ElementType> type = findElementType(name.text()))
    return *type;
  std::vector<std::string> names;
  for (const ElementType &type : kElementTypes)
    names.emplace_back(type.name);
  name.fail("'{}' is not one of the types {}{}", name.text(), fmt::join(names, ", "),
            didYouMean(name.text(), names));
}

HostTensor readTensor(const Json &object) {
  ElementType type = readElementType(object["type"]);
  std::vector<int64_t> nesting;
  for (std::vector<Json> level{object["values"]}; !level.empty() && level[0].isArray();) {
    level = level[0].elements();
    nesting.push_back(std::ssize(level));
  }
  std::vector<Json> numbers;
  flatten(object["values"], nesting, numbers);
  std::vector<int64_t> shape = object.find("shape") ? object["shape"].counts() : nesting;
  int64_t bytes = object.blame([&] { return checkedByteCount(type, shape); });
  // A lone number fills the shape.
  bool fills = nesting.empty();
  if (fills && bytes > limits::kFilledBytes)
    object.fail("one number may fill at most {} GiB", limits::kFilledBytes >> 30);
  if (!fills && std::ssize(numbers) != bytes / type.bytes)
    object["values"].fail("{}[{}] needs {} values, and there are {}", type.name,
                          fmt::join(shape, ", "), bytes / type.bytes, numbers.size());
  HostTensor tensor(type, shape);
  if (fills)
    copyStrided(std::array{tensor.size()}, numbers[0].scalar(type), {0, {0}}, tensor, {0, {1}});
  else
    for (auto [i, number] : llvm::enumerate(numbers))
      std::copy_n(number.scalar(type).data(), type.bytes, tensor.data() + i * type.bytes);
  return tensor;
}

std::string AttributeReader::readCase(const std::string &enumName, const Json &value) const {
  const EnumDefinition &type = dialect.enums.at(enumName);
  std::string name = value.text();
  if (name.starts_with(type.prefix))
    name.erase(0, type.prefix.size());
  if (!llvm::is_contained(type.values, name))
    value.fail("'{}' is not one of {}{}", value.text(), fmt::join(type.values, ", "),
               didYouMean(name, type.values));
  return name;
}

mlir::Attribute AttributeReader::read(const AttributeDefinition &definition, const Json &value) {
  if (lookUp && value.isText() && value.text().starts_with('$'))
    return value.blame([&] { return lookUp(value.text().substr(1)); });
  if (!definition.isList)
    return readOne(definition.type, value);
  std::vector<mlir::Attribute> list;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (const Json &element : value.elements()) {
    list.push_back(readOne(definition.type, element));
    if (definition.type == "float")
      reals.push_back(element.number());
    else if (definition.type == "int" || definition.type == "uint")
      integers.push_back(element.integer());
  }
  if (definition.type == "int" || definition.type == "uint")
    return builder.getDenseI64ArrayAttr(integers);
  if (definition.type == "float")
    return builder.getDenseF64ArrayAttr(reals);
  return builder.getArrayAttr(list);
}

mlir::Attribute AttributeReader::readOne(const std::string &type, const Json &value) {
  if (type == "int" || type == "uint")
    return builder.getI64IntegerAttr(type == "int" ? value.integer() : value.count());
  if (type == "float")
    return builder.getF64FloatAttr(value.number());
  if (type == "bool")
    return builder.getBoolAttr(value.boolean());
  if (type == "string")
    return builder.getStringAttr(value.text());
  if (type == "tensor")
    return weave::toAttribute(builder.getContext(), readTensor(value));
  if (type == "operator")
    return readNestedOperator(value);
  if (auto found = dialect.enums.find(type); found != dialect.enums.end()) {
    std::vector<mlir::Attribute> cases;
    bool isFlags = found->second.isFlags;
    for (const Json &each : isFlags &&value.isArray() ? value.elements() : std::vector{value})
      cases.push_back(builder.getAttr<weave::CaseAttr>(readCase(type, each)));
    return isFlags ? builder.getArrayAttr(cases) : cases[0];
  }
  auto found = dialect.structs.find(type);
  if (found == dialect.structs.end())
    value.fail("JSON cannot give a value of this attribute");
  if (found->second.isUnion)
    return readUnion(found->second, value);
  return builder.getDictionaryAttr(readFields(found->second.fields, value, {}));
}

// A bare number goes into the last member of its kind, which in C is the widest by custom. All 64
// bits of an integer are kept, whatever its sign.
mlir::Attribute AttributeReader::readUnion(const StructDefinition &type, const Json &value) {
  if (value.isObject() && value.members().size() != 1)
    value.fail("a union takes one member");
  std::vector<std::string> names;
  for (const AttributeDefinition &field : llvm::reverse(type.fields)) {
    names.push_back(field.name);
    std::optional<Json> member = value.isObject() ? value.find(field.name) : value;
    if (!member || (!value.isObject() && field.typeText() != (value.isInteger() ? "int" : "float")))
      continue;
    if (member->isInteger() && member->number() >= 0x1p63)
      for (const AttributeDefinition &wide : llvm::reverse(type.fields))
        if (wide.typeText() == "int")
          return builder.getDictionaryAttr(builder.getNamedAttr(
              wide.name, builder.getI64IntegerAttr(member->scalar(kUInt64).values<int64_t>()[0])));
    return builder.getDictionaryAttr(builder.getNamedAttr(field.name, read(field, *member)));
  }
  if (value.isObject())
    value.allowKeys(names);
  value.fail("expected an object with one of: {}", fmt::join(names, ", "));
}

mlir::Attribute AttributeReader::readNestedOperator(const Json &value) {
  Json name = value.findAny({"op", "Type", "type"}).value_or(value);
  if (!name.isText())
    value.fail("expected the operator's name under '{}'", isDescriptor ? "Type" : "op");
  Operator op = name.blame([&] { return Operator(dialect, name.text(), dialect.defaultVersion); });
  mlir::NamedAttrList fields(readAll(*op.definition,
                                     value.findAny({"attributes", "Desc", "desc"}).value_or(value),
                                     {"op", "Type", "type"}));
  fields.set(kNestedOperator, builder.getStringAttr(op.name));
  return builder.getDictionaryAttr(fields);
}

mlir::NamedAttrList AttributeReader::readFields(const std::vector<AttributeDefinition> &fields,
                                                const Json &object,
                                                std::vector<std::string> otherKeys) {
  for (const AttributeDefinition &field : fields) {
    otherKeys.push_back(field.name);
    if (isDescriptor && !field.countField.empty())
      otherKeys.push_back(field.countField);
  }
  object.allowKeys(otherKeys, isDescriptor);
  mlir::NamedAttrList values;
  for (const AttributeDefinition &field : fields) {
    if (!field.isRequired && !object.find(field.name))
      continue;
    if (mlir::Attribute value = read(field, object[field.name]))
      values.set(field.name, value);
    std::optional<Json> count =
        field.countField.empty() ? std::nullopt : object.find(field.countField);
    if (count && field.isList && count->count() != std::ssize(object[field.name].elements()))
      count->fail("it is {}, and {} has {} entries", count->count(), field.name,
                  object[field.name].elements().size());
  }
  return values;
}

mlir::DictionaryAttr AttributeReader::readAll(const OperatorVersion &op, const Json &object,
                                              std::vector<std::string> otherKeys) {
  if (isDescriptor)
    for (const auto &value : llvm::concat<const ValueDefinition>(op.operands, op.results))
      otherKeys.insert(otherKeys.end(), {value.name, value.countField});
  std::erase(otherKeys, "");
  return builder.getDictionaryAttr(readFields(op.attributes, object, std::move(otherKeys)));
}

} // namespace opweave::front
