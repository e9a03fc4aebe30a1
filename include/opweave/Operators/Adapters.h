#pragma once

#include "opweave/Dialect/Front.h"
#include "opweave/Operators/Tensor.h"

namespace opweave::ops {

/// A front op as its adapter sees it: lowered operands, and attributes with their defaults.
class Node {
public:
  /// An absent operand is null. A result's type is null unless the model declares it. Throws unless
  /// the node fits its definition.
  Node(Graph &graph, front::Operator op, std::vector<mlir::Value> operands,
       std::vector<weave::TensorType> results, mlir::DictionaryAttr attributes);
  Node(Graph &graph, mlir::Operation *op);
  /// The operator that `nested`, an attribute's value, describes, applied to `x`.
  Node nest(mlir::Attribute nested, Tensor x) const;

  Graph &graph() const { return *owner; }
  /// The version of the dialect in which the op got its present form.
  int64_t version() const { return op.definition->since; }
  size_t resultCount() const { return results.size(); }
  /// Throws if the model does not declare it.
  weave::TensorType declared(size_t result = 0) const;

  bool hasInput(size_t position) const { return position < operands.size() && operands[position]; }
  Tensor operator[](size_t position) const;
  std::optional<Tensor> optional(size_t position) const {
    return hasInput(position) ? std::optional((*this)[position]) : std::nullopt;
  }
  std::vector<Tensor> inputs() const;
  /// The elements of an integer input. Any that depend on data are measured at run time, and none
  /// may then be negative.
  Shape sizes(size_t position) const;
  bool isConstant(size_t position) const;
  /// The elements of a constant input.
  std::vector<int64_t> integers(size_t position) const;
  HostTensor constant(size_t position) const;

  bool has(llvm::StringRef name) const { return find(name) != nullptr; }
  int64_t integer(llvm::StringRef name) const { return get<mlir::IntegerAttr>(name).getInt(); }
  bool flag(llvm::StringRef name) const { return has(name) && integer(name) != 0; }
  double real(llvm::StringRef name) const { return get<mlir::FloatAttr>(name).getValueAsDouble(); }
  /// A number as a scalar of the first input's type.
  Tensor scalar(llvm::StringRef name) const { return (*this)[0].like(real(name)); }
  /// Whether an enum attribute has this value.
  bool is(llvm::StringRef name, llvm::StringRef value) const {
    return get<weave::CaseAttr>(name).getName() == value;
  }
  std::vector<double> reals(llvm::StringRef name) const {
    return get<mlir::DenseF64ArrayAttr>(name).asArrayRef();
  }
  std::string text(llvm::StringRef name) const { return get<mlir::StringAttr>(name).str(); }
  /// The position of the attribute's text among `choices`.
  size_t choice(llvm::StringRef name, std::initializer_list<std::string_view> choices) const;
  std::vector<int64_t> integers(llvm::StringRef name, std::vector<int64_t> otherwise) const;

  template <typename Attribute>
  Attribute get(llvm::StringRef name) const {
    auto attribute = llvm::dyn_cast<Attribute>(require(name));
    if (!attribute)
      failOnAttributeType(name);
    return attribute;
  }

  /// The given or default value, or null. "Size.Width" names a struct's field.
  mlir::Attribute find(llvm::StringRef name) const;

  front::Operator op;
  std::vector<mlir::Value> operands;
  std::vector<weave::TensorType> results;
  mlir::DictionaryAttr attributes;
  /// The op that it was made from, if any.
  mlir::Operation *source = nullptr;
  /// How many definitions' graphs enclose it.
  int depth = 0;

private:
  mlir::Attribute require(llvm::StringRef name) const;
  [[noreturn]] static void failOnAttributeType(llvm::StringRef name);
  [[noreturn]] void failOnRunTimeInput(size_t position) const;

  Graph *owner;
};

/// May leave out trailing results.
struct Results : std::vector<Tensor> {
  Results(Tensor only) : vector{only} {}
  Results(std::pair<Tensor, Tensor> both) : vector{both.first, both.second} {}
  Results(std::vector<Tensor> all) : vector(std::move(all)) {}
};

/// Translates one front op's conventions into calls of the operator library.
using Adapter = std::function<Results(const Node &)>;
using AdapterTable = std::map<std::string, Adapter, std::less<>>;

/// Whether the operator has a formula, a graph or an adapter.
bool isImplemented(const front::Operator &op);
/// Throws if a formula, a graph or a default of the dialect is not valid.
void checkMeanings(mlir::MLIRContext &context, const DialectDefinition &dialect);
/// The results are of the declared types.
Results lower(const Node &node);

} // namespace opweave::ops
