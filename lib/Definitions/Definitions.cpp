#include "opweave/Definitions/Definitions.h"

#include "opweave/Support/Error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace opweave {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 8> kAttributeTypeNames{
    "int", "float", "string", "ints", "floats", "strings", "tensor", "opaque"};

AttributeValue parseDefault(const json &value, AttributeType type) {
  switch (type) {
  case AttributeType::Int:
    return value.get<int64_t>();
  case AttributeType::Float:
    return value.get<double>();
  case AttributeType::String:
    return value.get<std::string>();
  case AttributeType::Ints:
    return value.get<std::vector<int64_t>>();
  case AttributeType::Floats:
    return value.get<std::vector<double>>();
  case AttributeType::Strings:
    return value.get<std::vector<std::string>>();
  default:
    fail("an attribute of type {} cannot have a default", attributeTypeName(type));
  }
}

AttributeDefinition parseAttribute(const json &entry) {
  auto typeName = entry.at("type").get<std::string>();
  const auto *found = std::ranges::find(kAttributeTypeNames, typeName);
  if (found == kAttributeTypeNames.end())
    fail("'{}' is not an attribute type; use one of {}", typeName,
         fmt::join(kAttributeTypeNames, ", "));
  AttributeDefinition attribute{entry.at("name"),
                                static_cast<AttributeType>(found - kAttributeTypeNames.begin())};
  if (entry.contains("default"))
    attribute.defaultValue = parseDefault(entry["default"], attribute.type);
  attribute.isRequired = !attribute.defaultValue && !entry.value("optional", false);
  return attribute;
}

std::vector<ValueDefinition> parseValues(const json &entries) {
  std::vector<ValueDefinition> values;
  for (const json &entry : entries)
    values.push_back({entry.at("name"), entry.at("type"), entry.value("optional", false),
                      entry.value("variadic", false)});
  return values;
}

OperatorVersion parseVersion(const json &entry) {
  OperatorVersion version{entry.at("since"), parseValues(entry.at("operands")),
                          parseValues(entry.at("results"))};
  for (const json &attribute : entry.at("attributes"))
    version.attributes.push_back(parseAttribute(attribute));
  entry.at("types").get_to(version.types);
  return version;
}

} // namespace

std::string_view attributeTypeName(AttributeType type) {
  return kAttributeTypeNames[static_cast<size_t>(type)];
}

const AttributeDefinition *OperatorVersion::findAttribute(std::string_view name) const {
  auto found = std::ranges::find(attributes, name, &AttributeDefinition::name);
  return found == attributes.end() ? nullptr : &*found;
}

const OperatorVersion *DialectDefinition::find(std::string_view op, int64_t version) const {
  const OperatorVersion *newest = nullptr;
  if (auto found = operators.find(op); found != operators.end())
    for (const OperatorVersion &candidate : found->second)
      newest = candidate.since <= version ? &candidate : newest;
  return newest;
}

DialectDefinition parseDefinitions(std::string_view text) {
  std::string place;
  try {
    json root = json::parse(text);
    if (root.at("format_version") != kDefinitionsFormatVersion)
      fail("format_version is {}, and this release reads {}", root["format_version"].dump(),
           kDefinitionsFormatVersion);
    DialectDefinition dialect{root.at("dialect"), root.at("oldest_version"),
                              root.at("newest_version")};
    for (const json &op : root.at("operators")) {
      auto name = op.at("name").get<std::string>();
      place = fmt::format("operator '{}': ", name);
      std::vector<OperatorVersion> &versions = dialect.operators[name];
      for (const json &version : op.at("versions"))
        versions.push_back(parseVersion(version));
      std::ranges::sort(versions, {}, &OperatorVersion::since);
    }
    return dialect;
  } catch (const std::exception &error) {
    fail("{}{}", place, error.what());
  }
}

} // namespace opweave
