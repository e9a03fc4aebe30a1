#pragma once

#include "opweave/Dialect/Front.h"

/// Nodes and attributes as JSON writes them: in graphs, in definitions and in DxDispatch models.
namespace opweave::front {

class AttributeReader {
public:
  AttributeReader(mlir::MLIRContext *context, const DialectDefinition &dialect)
      : builder(context), dialect(dialect) {}

  mlir::Attribute read(const AttributeDefinition &definition, const Json &value);
  /// Reads the attributes of `op` from the members of `object`, which may also have `otherKeys`.
  mlir::DictionaryAttr readAll(const OperatorVersion &op, const Json &object,
                               std::vector<std::string> otherKeys = {});
  /// The short name of an enum's value.
  std::string readCase(const std::string &enumName, const Json &value) const;

  /// Whether the object is a C API's descriptor: tensors and counts stand among the attributes,
  /// and unknown fields pass unless they look misspelt.
  bool isDescriptor = false;
  /// Gives the value for a text such as "$alpha".
  std::function<mlir::Attribute(const std::string &)> lookUp;

private:
  mlir::Attribute readOne(const std::string &type, const Json &value);
  mlir::Attribute readUnion(const StructDefinition &type, const Json &value);
  mlir::Attribute readNestedOperator(const Json &value);
  mlir::NamedAttrList readFields(const std::vector<AttributeDefinition> &fields, const Json &object,
                                 std::vector<std::string> otherKeys);

  mlir::Builder builder;
  const DialectDefinition &dialect;
};

ElementType readElementType(const Json &name);
/// Reads "type", "values" and, unless the values are nested, "shape".
HostTensor readTensor(const Json &object);

/// The names of the values that a node reads and defines. An empty name stands for none.
struct Edges {
  std::string node;
  std::vector<std::string> inputs, outputs;
};

/// The positions of `nodes`, each after those that it reads, and otherwise as given.
std::vector<size_t> sortNodes(const std::vector<Edges> &nodes);

struct JsonNode {
  Json source;
  Operator op;
  Edges edges;
  /// For each output, the object that declares its type, if any.
  std::vector<std::optional<Json>> declaredOutputs;

  mlir::DictionaryAttr readAttributes(AttributeReader reader) const;
};

/// Reads the "nodes" of `graph` at its "opsets", and sorts them.
std::vector<JsonNode> readNodes(mlir::MLIRContext &context, const Json &graph);

} // namespace opweave::front
