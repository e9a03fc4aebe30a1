// Imports win32json metadata. The rules here are those of C headers in general; whatever is
// particular to one API comes from the annotations.
#include "opweave/Definitions/Definitions.h"

#include "llvm/ADT/StringExtras.h"

#include <nlohmann/json.hpp>

#include <set>

namespace opweave {
namespace {

using Tree = nlohmann::ordered_json;

const std::map<std::string, std::string> kNativeTypes{
    {"SByte", "int"},    {"Int16", "int"},    {"Int32", "int"},    {"Int64", "int"},
    {"IntPtr", "int"},   {"Byte", "uint"},    {"Char", "uint"},    {"CHAR", "uint"},
    {"UInt16", "uint"},  {"UInt32", "uint"},  {"UInt64", "uint"},  {"UIntPtr", "uint"},
    {"Single", "float"}, {"Double", "float"}, {"Boolean", "bool"}, {"BOOL", "bool"},
    {"PSTR", "string"},  {"PWSTR", "string"}};

bool lists(const std::optional<Json> &notes, const char *key, const std::string &name) {
  return notes && llvm::any_of(notes->elementsOf(key),
                               [&](const Json &entry) { return entry.text() == name; });
}

/// One line for each entry, so that a change in the metadata shows as changed lines.
std::string render(const Tree &root) {
  std::vector<std::string> sections;
  for (const auto &section : root.items()) {
    const Tree &value = section.value();
    std::vector<std::string> lines;
    for (const Tree &entry : value.is_array() ? value : Tree::array())
      lines.push_back("    " + entry.dump());
    sections.push_back(fmt::format(
        "  \"{}\": {}", section.key(),
        lines.empty() ? value.dump() : fmt::format("[\n{}\n  ]", fmt::join(lines, ",\n"))));
  }
  return fmt::format("{{\n{}\n}}\n", fmt::join(sections, ",\n"));
}

class Importer {
public:
  Importer(const Json &metadata, const Json &annotations) : metadata(metadata), notes(annotations) {
    notes.allowKeys({"conventions", "operator_enum", "operator_prefix", "descriptor_prefix",
                     "descriptor_suffix", "tensor_type", "operator_type", "result_prefix",
                     "operators"});
  }

  ImportedDefinitions run(const std::string &dialect) {
    for (const Json &type : metadata["Types"].elements())
      collect(type, "");
    for (const Json &function : metadata.elementsOf("Functions"))
      skipped["functions"].push_back(function["Name"].text());

    Tree constants = Tree::array(), enums = constants, structs = constants, operators = constants;
    for (const Json &constant : metadata.elementsOf("Constants"))
      constants.push_back({{"name", constant["Name"].text()}, {"value", constant["Value"].raw()}});
    for (const auto &[name, type] : types) {
      if (type["Kind"].text() == "Enum")
        enums.push_back(importEnum(name, type));
      else if (std::string op = operatorOf(name); !op.empty())
        operators.push_back(importOperator(op, type));
      else
        structs.push_back(importStruct(name, type));
    }

    Tree root{{"format_version", kDefinitionsFormatVersion}, {"dialect", dialect}};
    for (const char *key : {"conventions", "operator_prefix"})
      if (!operators.empty() && notes.find(key))
        root[key] = notes[key].text();
    root.update({{"constants", constants},
                 {"enums", enums},
                 {"structs", structs},
                 {"operators", operators}});
    std::string report =
        fmt::format("Imported {} operators, {} enums, {} structs and {} constants.\n",
                    operators.size(), enums.size(), structs.size(), constants.size());
    for (const auto &[what, names] : skipped)
      report += fmt::format("Skipped {} {}: {}\n", names.size(), what, fmt::join(names, ", "));
    return {render(root), report};
  }

private:
  /// A nested type is named after its parents.
  void collect(const Json &type, const std::string &parents) {
    std::string name = parents + type["Name"].text(), kind = type["Kind"].text();
    if (kind != "Enum" && kind != "Struct" && kind != "Union")
      return skipped[kind == "Com" ? "COM interfaces" : kind + " types"].push_back(name);
    // Metadata repeats a type for each architecture on which it differs.
    if (!known.insert(name).second)
      return;
    types.emplace_back(name, type);
    for (const Json &nested : type.elementsOf("NestedTypes"))
      collect(nested, name + "_");
  }

  /// The operator that a struct of this name describes, or nothing.
  std::string operatorOf(llvm::StringRef name) const {
    bool matches = notes.find("descriptor_suffix") &&
                   name.consume_front(notes.textOr("descriptor_prefix", "")) &&
                   name.consume_back(notes["descriptor_suffix"].text());
    return matches ? name.str() : "";
  }

  Tree importEnum(const std::string &name, const Json &type) const {
    std::vector<Json> values = type["Values"].elements();
    auto startsAll = [&](const std::string &prefix) {
      return llvm::all_of(values,
                          [&](const Json &v) { return v["Name"].text().starts_with(prefix); });
    };
    // Flags are named in the singular.
    std::string prefix;
    for (const std::string &candidate :
         {name.substr(0, name.size() - 1) + "_", name + "_",
          name == notes.textOr("operator_enum", "") ? notes.textOr("operator_prefix", "") : ""})
      prefix = !candidate.empty() && startsAll(candidate) ? candidate : prefix;
    Tree entry{{"name", name}, {"prefix", prefix}};
    if (type.flag("Flags"))
      entry["flags"] = true;
    entry["values"] = Tree::object();
    for (const Json &value : values)
      entry["values"][value["Name"].text().substr(prefix.size())] = value["Value"].raw();
    return entry;
  }

  std::string typeName(const Json &type, const std::string &owner) const {
    std::string name = type.textOr("Name", "");
    if (name.empty())
      return "opaque";
    if (name == notes.textOr("tensor_type", "") || name == notes.textOr("operator_type", ""))
      return name == notes.textOr("tensor_type", "") ? "tensor" : "operator";
    if (known.contains(owner + "_" + name))
      return owner + "_" + name;
    if (kNativeTypes.contains(name))
      return kNativeTypes.at(name);
    return known.contains(name) && operatorOf(name).empty() ? name : "opaque";
  }

  /// A pointer is an array if it points to numbers, or has a plural name and follows a count. That
  /// count then belongs to it, and to the arrays right after it.
  std::vector<Tree> importFields(const std::string &owner, const Json &type) const {
    std::vector<Tree> fields;
    std::string count;
    for (const Json &field : type["Fields"].elements()) {
      std::string name = field["Name"].text(), kind = field["Type"]["Kind"].text();
      bool isPointer = kind == "PointerTo" || kind == "LPArray";
      Json element = isPointer || kind == "Array" ? field["Type"]["Child"] : field["Type"];
      Tree entry{{"name", name}, {"type", typeName(element, owner)}};
      bool followsCount = !fields.empty() && fields.back()["type"] == "uint" &&
                          fields.back()["name"].get<std::string>().ends_with("Count");
      bool isNumbers = element["Kind"].text() == "Native" && entry["type"] != "opaque";
      bool isArray = isPointer && (isNumbers || (followsCount && name.ends_with('s')));
      if (isArray && followsCount) {
        count = fields.back()["name"];
        fields.pop_back();
      } else if (!isArray) {
        count.clear();
      }
      if (isArray || kind == "Array")
        entry["type"] = entry["type"].get<std::string>() + "[]";
      if (!count.empty())
        entry["count"] = count;
      if (kind == "Array" && field["Type"]["Shape"].isObject())
        entry["length"] = field["Type"]["Shape"]["Size"].count();
      fields.push_back(entry);
    }
    return fields;
  }

  Tree importStruct(const std::string &name, const Json &type) const {
    Tree entry{{"name", name}};
    if (type["Kind"].text() == "Union")
      entry["union"] = true;
    entry["fields"] = importFields(name, type);
    return entry;
  }

  Tree importOperator(const std::string &op, const Json &type) const {
    std::optional<Json> own = notes.find("operators") ? notes["operators"].find(op) : std::nullopt;
    // What "*" says holds for every operator.
    std::optional<Json> all = notes.find("operators") ? notes["operators"].find("*") : std::nullopt;
    if (own)
      own->allowKeys({"optional", "inputs", "aliases", "formula", "summary"});
    Tree entry{{"name", op}, {"operands", Tree::array()}, {"results", Tree::array()}};
    for (Tree field : importFields(type["Name"].text(), type)) {
      std::string name = field["name"], fieldType = field["type"];
      if (lists(own, "optional", name) || lists(all, "optional", name))
        field["optional"] = true;
      if (!fieldType.starts_with("tensor")) {
        entry["attributes"].push_back(field);
        continue;
      }
      field.erase("type");
      if (fieldType.ends_with("[]"))
        field["variadic"] = true;
      bool isResult =
          name.starts_with(notes["result_prefix"].text()) && !lists(own, "inputs", name);
      entry[isResult ? "results" : "operands"].push_back(field);
    }
    for (const char *key : {"aliases", "summary", "formula"})
      if (own && own->find(key))
        entry[key] = (*own)[key].raw();
    return entry;
  }

  Json metadata, notes;
  std::vector<std::pair<std::string, Json>> types;
  std::set<std::string> known;
  std::map<std::string, std::vector<std::string>> skipped;
};

} // namespace

ImportedDefinitions importWin32Metadata(const Json &metadata, const Json &annotations,
                                        const std::string &dialect) {
  ImportedDefinitions imported = Importer(metadata, annotations).run(dialect);
  DialectDefinition().extend(Json::parse(imported.json));
  return imported;
}

Json builtInAnnotations() {
  return Json::parse(
#include "dml.annotations.inc"
  );
}

} // namespace opweave
