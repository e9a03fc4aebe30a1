#include "opweave/Definitions/Definitions.h"

#include "llvm/ADT/StringExtras.h"

namespace opweave {
namespace {

/// Names go into generated sources and into MLIR's syntax.
std::string identifier(const Json &value) {
  std::string name = value.text();
  if (name.empty() || llvm::isDigit(name[0]) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    value.fail("'{}' is not a name of letters, digits and underscores", name);
  return name;
}

class DefinitionsReader {
public:
  explicit DefinitionsReader(DialectDefinition &dialect) : dialect(dialect) {}

  void read(const Json &root) {
    if (root["format_version"].integer() != kDefinitionsFormatVersion)
      root["format_version"].fail("this release reads version {}", kDefinitionsFormatVersion);
    root.allowKeys({"$schema", "format_version", "dialect", "origin", "conventions", "onnx_domain",
                    "operator_prefix", "oldest_version", "newest_version", "default_version",
                    "constants", "enums", "structs", "common_attributes", "operators"});
    if (dialect.name.empty())
      readHeader(root);
    for (const Json &entry : root.elementsOf("enums"))
      readEnum(entry);
    // Fields may name structs that come later.
    for (const Json &entry : root.elementsOf("structs"))
      dialect.structs[identifier(entry["name"])];
    for (const Json &entry : root.elementsOf("structs")) {
      entry.allowKeys({"name", "union", "fields"});
      dialect.structs[entry["name"].text()] = {entry.flag("union"),
                                               readAttributes(entry, "fields")};
    }
    commonAttributes = readAttributes(root, "common_attributes");
    std::vector<std::string> seen;
    for (const Json &entry : root.elementsOf("operators")) {
      if (llvm::is_contained(seen, entry["name"].text()))
        entry.fail("the operator '{}' is defined twice", entry["name"].text());
      seen.push_back(entry["name"].text());
      readOperator(entry);
    }
  }

private:
  void readHeader(const Json &root) {
    auto version = [&](const char *key, int64_t otherwise) {
      return root.find(key) ? root[key].count() : otherwise;
    };
    dialect.name = identifier(root["dialect"]);
    dialect.conventions = root.textOr("conventions", "");
    if (std::vector<std::string> known{"onnx", "directml", "armnn"};
        !dialect.conventions.empty() && !llvm::is_contained(known, dialect.conventions))
      root["conventions"].fail("it must be onnx, directml or armnn{}",
                               didYouMean(dialect.conventions, known));
    dialect.onnxDomain = root.textOr("onnx_domain", dialect.name);
    dialect.operatorPrefix = root.textOr("operator_prefix", "");
    dialect.oldestVersion = version("oldest_version", 1);
    dialect.newestVersion = version("newest_version", dialect.oldestVersion);
    dialect.defaultVersion = version("default_version", dialect.newestVersion);
  }

  void readEnum(const Json &entry) {
    entry.allowKeys({"name", "prefix", "flags", "values"});
    EnumDefinition definition{entry.textOr("prefix", ""), entry.flag("flags")};
    for (const auto &[name, number] : entry["values"].members())
      definition.values.push_back(name);
    dialect.enums[identifier(entry["name"])] = definition;
  }

  std::vector<AttributeDefinition> readAttributes(const Json &owner, const char *key) {
    std::vector<AttributeDefinition> attributes;
    for (const Json &entry : owner.elementsOf(key)) {
      entry.allowKeys({"name", "type", "default", "optional", "count", "length"});
      std::string text = entry["type"].text();
      llvm::StringRef type = text;
      bool isList = type.consume_back("[]");
      if (!llvm::is_contained(kBasicTypes, std::string_view(type)) &&
          !dialect.enums.contains(type.str()) && !dialect.structs.contains(type.str()))
        entry["type"].fail("'{}' is neither an enum, a struct nor one of: {}", type.str(),
                           fmt::join(kBasicTypes, ", "));
      attributes.push_back({identifier(entry["name"]), type.str(), isList,
                            !entry.find("default") && !entry.flag("optional"),
                            entry.find("default"), entry.textOr("count", "")});
    }
    return attributes;
  }

  static std::vector<ValueDefinition> readValues(const std::vector<Json> &entries) {
    std::vector<ValueDefinition> values;
    for (const Json &entry : entries) {
      if (!values.empty() && values.back().isVariadic)
        entry.fail("only the last may be variadic");
      if (entry.isText()) {
        values.push_back({identifier(entry)});
        continue;
      }
      entry.allowKeys({"name", "type", "optional", "variadic", "count"});
      values.push_back({entry["name"].text(), entry.textOr("type", ""), entry.flag("optional"),
                        entry.flag("variadic"), entry.textOr("count", "")});
    }
    return values;
  }

  void checkNames(const Json &entry, const OperatorVersion &version) const {
    std::vector<std::string> names, types;
    for (const AttributeDefinition &attribute : version.attributes)
      names.push_back(attribute.name);
    for (const ValueDefinition &operand : version.operands)
      names.push_back(operand.name);
    for (const std::string &name : names)
      if (llvm::count(names, name) > 1)
        entry.fail("two operands or attributes are named '{}'", name);
    // ONNX has types that Opweave lacks, such as strings.
    if (dialect.conventions == "onnx")
      return;
    for (const ElementType &type : kElementTypes)
      types.emplace_back(type.name);
    auto check = [&](const std::string &type) {
      if (!type.empty() && !llvm::is_contained(types, type))
        entry.fail("'{}' is neither an element type nor a key of 'types'{}", type,
                   didYouMean(type, types));
    };
    for (const auto &[variable, choices] : version.types)
      llvm::for_each(choices, check);
    llvm::append_range(types, llvm::make_first_range(version.types));
    for (const auto &value : llvm::concat<const ValueDefinition>(version.operands, version.results))
      check(value.type);
  }

  OperatorVersion readVersion(const Json &entry) {
    entry.allowKeys({"name", "aliases", "since", "summary", "operands", "results", "attributes",
                     "types", "formula", "graph"});
    OperatorVersion version{entry.find("since") ? entry["since"].count() : 0,
                            entry.textOr("summary", ""), readValues(entry.elementsOf("operands")),
                            readValues(entry["results"].elements()),
                            readAttributes(entry, "attributes")};
    llvm::append_range(version.attributes, commonAttributes);
    for (const auto &[variable, choices] : entry.membersOf("types"))
      for (const Json &choice : choices.elements())
        version.types[variable].push_back(choice.text());
    if (version.results.empty())
      entry["results"].fail("an operator needs a result");
    if (version.findAttribute("opset"))
      entry["attributes"].fail("the name 'opset' is reserved");
    checkNames(entry, version);
    version.graph = entry.find("graph");
    if ((version.graph || entry.find("formula")) &&
        llvm::any_of(version.operands, [](const ValueDefinition &v) { return v.isVariadic; }))
      entry.fail("an operator with a variadic operand can have no formula or graph");
    if (std::optional<Json> formula = entry.find("formula")) {
      if (version.graph || version.results.size() != 1 || version.operands.empty())
        formula->fail("a formula needs an operand, exactly one result, and no graph beside it");
      version.formula = formula->blame([&] { return Formula::parse(formula->text()); });
    }
    return version;
  }

  void readOperator(const Json &entry) {
    std::vector<OperatorVersion> versions;
    for (const Json &version :
         entry.find("versions") ? entry["versions"].elements() : std::vector{entry})
      versions.push_back(readVersion(version));
    if (versions.empty())
      entry.fail("an operator needs a version");
    std::ranges::sort(versions, {}, &OperatorVersion::since);
    std::string name = dialect.canonicalName(identifier(entry["name"]));
    if (!dialect.operators.contains(name) || versions.back().hasMeaning())
      dialect.operators[name] = std::move(versions);
    for (const Json &alias : entry.elementsOf("aliases"))
      dialect.aliases[alias.text()] = name;
  }

  DialectDefinition &dialect;
  std::vector<AttributeDefinition> commonAttributes;
};

} // namespace

const AttributeDefinition *OperatorVersion::findAttribute(std::string_view name) const {
  auto found = std::ranges::find(attributes, name, &AttributeDefinition::name);
  return found == attributes.end() ? nullptr : &*found;
}

void DialectDefinition::extend(const Json &root) { DefinitionsReader(*this).read(root); }

std::string DialectDefinition::canonicalName(std::string_view op) const {
  if (op.starts_with(operatorPrefix))
    op.remove_prefix(operatorPrefix.size());
  auto alias = aliases.find(op);
  return alias == aliases.end() ? std::string(op) : alias->second;
}

const OperatorVersion *DialectDefinition::find(std::string_view op, int64_t version) const {
  const OperatorVersion *newest = nullptr;
  if (auto found = operators.find(canonicalName(op)); found != operators.end())
    for (const OperatorVersion &candidate : found->second)
      newest = candidate.since <= version ? &candidate : newest;
  return newest;
}

const OperatorVersion &DialectDefinition::get(std::string_view op, int64_t version) const {
  if (const OperatorVersion *found = find(op, version))
    return *found;
  if (auto later = operators.find(canonicalName(op)); later != operators.end())
    fail("opset {} has no such operator: {} came with opset {}", version, op,
         later->second[0].since);
  auto names = llvm::make_first_range(operators);
  std::string hint = didYouMean(canonicalName(op), {names.begin(), names.end()});
  fail("the dialect '{}' has no operator '{}'{} To define it, use --definitions", name, op,
       hint.empty() ? "." : hint);
}

} // namespace opweave
