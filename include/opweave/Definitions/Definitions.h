#pragma once

#include "opweave/Definitions/Formula.h"
#include "opweave/Support/Json.h"

#include <map>

/// The operators and types of a front dialect. docs/definitions.md describes their JSON form.
namespace opweave {

inline constexpr int64_t kDefinitionsFormatVersion = 1;

/// An operand or a result.
struct ValueDefinition {
  std::string name;
  /// An element type, a key of the version's `types`, or empty for any.
  std::string type;
  bool isOptional = false;
  bool isVariadic = false;
  /// The field that gives its length in a C API.
  std::string countField;
};

/// An attribute of an operator, or a field of a struct.
struct AttributeDefinition {
  std::string name;
  /// One of `kBasicTypes`, or the name of an enum or a struct.
  std::string type;
  bool isList = false;
  bool isRequired = true;
  std::optional<Json> defaultValue;
  std::string countField;

  std::string typeText() const { return type + (isList ? "[]" : ""); }
};

inline constexpr std::array<std::string_view, 8> kBasicTypes{
    "int", "uint", "float", "bool", "string", "tensor", "operator", "opaque"};

struct EnumDefinition {
  /// What the values' full names start with.
  std::string prefix;
  bool isFlags = false;
  std::vector<std::string> values;
};

struct StructDefinition {
  bool isUnion = false;
  std::vector<AttributeDefinition> fields;
};

struct OperatorVersion {
  int64_t since = 0;
  std::string summary;
  std::vector<ValueDefinition> operands, results;
  std::vector<AttributeDefinition> attributes;
  /// The element types that each type variable may stand for.
  std::map<std::string, std::vector<std::string>> types;
  /// Its meaning, if the definition gives one.
  std::optional<Formula> formula;
  std::optional<Json> graph;

  bool hasMeaning() const { return formula || graph; }
  const AttributeDefinition *findAttribute(std::string_view name) const;
};

struct DialectDefinition {
  std::string name;
  /// Whose adapters lower its operators: "onnx", "directml", or empty.
  std::string conventions;
  std::string onnxDomain, operatorPrefix;
  int64_t oldestVersion = 1, newestVersion = 1, defaultVersion = 1;
  std::map<std::string, EnumDefinition, std::less<>> enums;
  std::map<std::string, StructDefinition, std::less<>> structs;
  /// Each operator's versions, oldest first.
  std::map<std::string, std::vector<OperatorVersion>, std::less<>> operators;
  std::map<std::string, std::string, std::less<>> aliases;

  /// Adds what the definitions file `root` has. An operator that is already there is replaced only
  /// by one with a meaning.
  void extend(const Json &root);

  /// The operator's own name for an alias or a name with the prefix.
  std::string canonicalName(std::string_view op) const;
  /// The form that `op` has in `version` of the dialect, or null.
  const OperatorVersion *find(std::string_view op, int64_t version) const;
  /// The same, but throws with a suggestion.
  const OperatorVersion &get(std::string_view op, int64_t version) const;
};

/// The TableGen source of the dialect.
std::string generateOds(const DialectDefinition &dialect);
/// The C++ source that defines `opweave::<name>::registerDialect`. It embeds `json`.
std::string generateDialectSource(const DialectDefinition &dialect, std::string_view json);

/// Both are Markdown.
std::string describeOperator(const DialectDefinition &dialect, const std::string &op);
std::string describeDialect(const DialectDefinition &dialect);

struct ImportedDefinitions {
  std::string json;
  /// What was imported and what was skipped, for the user.
  std::string report;
};

/// Turns win32json metadata into definitions. `annotations` supply what it cannot say.
ImportedDefinitions importWin32Metadata(const Json &metadata, const Json &annotations,
                                        const std::string &dialect);
/// Those for DirectML.
Json builtInAnnotations();

} // namespace opweave
