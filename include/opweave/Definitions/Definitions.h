#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// The structure of a front dialect's operators, as docs/architecture.md describes its JSON form.
namespace opweave {

inline constexpr int64_t kDefinitionsFormatVersion = 1;

/// An operand or a result.
struct ValueDefinition {
  std::string name;
  /// An element type, or a key of the version's `types`.
  std::string type;
  bool isOptional = false;
  bool isVariadic = false;
};

enum class AttributeType : uint8_t { Int, Float, String, Ints, Floats, Strings, Tensor, Opaque };

using AttributeValue = std::variant<int64_t, double, std::string, std::vector<int64_t>,
                                    std::vector<double>, std::vector<std::string>>;

struct AttributeDefinition {
  std::string name;
  AttributeType type;
  bool isRequired = true;
  std::optional<AttributeValue> defaultValue;
};

struct OperatorVersion {
  int64_t since = 0;
  std::vector<ValueDefinition> operands, results;
  std::vector<AttributeDefinition> attributes;
  /// The element types that each type variable may stand for.
  std::map<std::string, std::vector<std::string>> types;

  const AttributeDefinition *findAttribute(std::string_view name) const;
};

struct DialectDefinition {
  std::string name;
  int64_t oldestVersion = 0, newestVersion = 0;
  /// Each operator's versions, oldest first.
  std::map<std::string, std::vector<OperatorVersion>, std::less<>> operators;

  /// The form that `op` has in `version` of the dialect, or null.
  const OperatorVersion *find(std::string_view op, int64_t version) const;
};

std::string_view attributeTypeName(AttributeType type);

DialectDefinition parseDefinitions(std::string_view json);

/// The TableGen source of the dialect.
std::string generateOds(const DialectDefinition &dialect);
/// The C++ source that defines `opweave::<name>::registerDialect`. It embeds `json`.
std::string generateDialectSource(const DialectDefinition &dialect, std::string_view json);

} // namespace opweave
