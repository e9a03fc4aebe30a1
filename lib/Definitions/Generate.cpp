// An op's ODS holds what all of its versions share. What differs between them is verified against
// the embedded definitions.
#include "opweave/Definitions/Definitions.h"

#include "opweave/Support/Error.h"

namespace opweave {
namespace {

std::string_view odsType(const AttributeDefinition &attribute, const DialectDefinition &dialect) {
  static const std::map<std::string, std::string_view> kTypes{
      {"int", "I64Attr"},         {"int[]", "DenseI64ArrayAttr"},
      {"uint", "I64Attr"},        {"uint[]", "DenseI64ArrayAttr"},
      {"float", "F64Attr"},       {"float[]", "DenseF64ArrayAttr"},
      {"string", "StrAttr"},      {"bool", "BoolAttr"},
      {"tensor", "ElementsAttr"}, {"opaque", "UnitAttr"}};
  if (auto found = kTypes.find(attribute.typeText()); found != kTypes.end())
    return found->second;
  auto enumeration = dialect.enums.find(attribute.type);
  if (attribute.isList || (enumeration != dialect.enums.end() && enumeration->second.isFlags))
    return "ArrayAttr";
  return enumeration == dialect.enums.end() ? "DictionaryAttr" : "CaseAttr";
}

std::string generateOp(const std::string &name, const DialectDefinition &dialect) {
  std::map<std::string, std::string_view> attributes;
  for (const OperatorVersion &version : dialect.operators.at(name))
    for (const AttributeDefinition &attribute : version.attributes) {
      std::string_view ods = odsType(attribute, dialect);
      std::string_view &merged = attributes.try_emplace(attribute.name, ods).first->second;
      merged = merged == ods ? ods : "AnyAttr";
    }
  // Its accessor would hide the op's own. The definitions still verify it.
  attributes.erase("Operation");
  std::string arguments;
  for (const auto &[attribute, ods] : attributes)
    arguments += fmt::format(", OptionalAttr<{}>:${}", ods, attribute);
  return fmt::format("def Front_{0}Op : FrontOp<Generated_Dialect, \"{0}\", (ins{1})>;\n", name,
                     arguments.empty() ? "" : arguments.substr(1));
}

} // namespace

std::string generateOds(const DialectDefinition &dialect) {
  std::string ods = fmt::format("include \"Front.td\"\n"
                                "def Generated_Dialect : FrontDialect<\"{}\">;\n",
                                dialect.name);
  for (const auto &[name, versions] : dialect.operators)
    ods += generateOp(name, dialect);
  return ods;
}

std::string generateDialectSource(const DialectDefinition &dialect, std::string_view json) {
  return fmt::format(R"source(#include "opweave/Dialect/Front.h"
#include "{0}.dialect-decls.inc"
#include "{0}.dialect-defs.inc"
#define GET_OP_CLASSES
#include "{0}.op-decls.inc"
#define GET_OP_CLASSES
#include "{0}.op-defs.inc"

namespace opweave::{0} {{
void GeneratedDialect::initialize() {{
  addOperations<
#define GET_OP_LIST
#include "{0}.op-defs.inc"
      >();
  addInterface<front::Definitions>(Json::parse(R"json({1})json"));
}}

void registerDialect(mlir::DialectRegistry &registry) {{ registry.insert<GeneratedDialect>(); }}
}}
)source",
                     dialect.name, json);
}

} // namespace opweave
