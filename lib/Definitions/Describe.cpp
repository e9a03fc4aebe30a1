// The reference text of operators and types.
#include "opweave/Definitions/Definitions.h"

#include <nlohmann/json.hpp>

namespace opweave {
namespace {

std::string describeValues(const char *role, const std::vector<ValueDefinition> &values,
                           const OperatorVersion &version) {
  std::string text;
  for (const ValueDefinition &value : values) {
    auto choices = version.types.find(value.type);
    std::string type = choices == version.types.end()
                           ? value.type
                           : fmt::format("{}", fmt::join(choices->second, ", "));
    text +=
        fmt::format("- {} `{}`{}{}{}\n", role, value.name, value.isVariadic ? ", any number" : "",
                    value.isOptional ? ", optional" : "", type.empty() ? "" : ": " + type);
  }
  return text;
}

std::string describeFields(const char *role, const std::vector<AttributeDefinition> &fields,
                           const DialectDefinition &dialect) {
  std::string text;
  for (const AttributeDefinition &field : fields) {
    text += fmt::format("- {} `{}`: {}", role, field.name, field.typeText());
    if (auto found = dialect.enums.find(field.type); found != dialect.enums.end())
      text += fmt::format(" ({})", fmt::join(found->second.values, ", "));
    if (field.defaultValue)
      text += ", default " + field.defaultValue->raw().dump();
    else if (!field.isRequired)
      text += ", optional";
    text += '\n';
  }
  return text;
}

} // namespace

std::string describeOperator(const DialectDefinition &dialect, const std::string &op) {
  const OperatorVersion &version = dialect.get(op, INT64_MAX);
  std::string text = fmt::format("## {}.{}\n\n", dialect.name, dialect.canonicalName(op));
  if (!version.summary.empty())
    text += version.summary + "\n\n";
  if (version.since > 0)
    text += fmt::format("In this form since opset {}.\n\n", version.since);
  text += describeValues("input", version.operands, version) +
          describeValues("output", version.results, version) +
          describeFields("attribute", version.attributes, dialect);
  if (version.formula)
    text += fmt::format("- formula: `{}`\n", version.formula->source);
  if (version.graph)
    text += fmt::format("- graph: `{}`\n", version.graph->raw().dump());
  return text;
}

std::string describeDialect(const DialectDefinition &dialect) {
  std::string text = fmt::format("# The `{}` dialect\n", dialect.name);
  for (const auto &[name, versions] : dialect.operators)
    text += "\n" + describeOperator(dialect, name);
  for (const auto &[name, type] : dialect.structs)
    text += fmt::format("\n## {} {}\n\n{}", type.isUnion ? "union" : "struct", name,
                        describeFields("field", type.fields, dialect));
  return text;
}

} // namespace opweave
