#pragma once

#include "opweave/Operators/Tensor.h"

namespace opweave::ops {

/// A front op as its adapter sees it: lowered operands, and attributes with their defaults.
class Node {
public:
  /// Throws unless the operands fit the op's definition.
  Node(mlir::Operation *op, Graph &graph);

  Graph &graph() const { return owner; }
  /// The version of the dialect in which the op got its present form.
  int64_t version() const;
  size_t resultCount() const { return op->getNumResults(); }

  bool hasInput(size_t position) const;
  Tensor operator[](size_t position) const { return {owner, op->getOperand(position)}; }
  std::vector<Tensor> inputs() const;
  /// The elements of an input that is computed from constants and sizes alone.
  Shape sizes(size_t position) const;
  /// The elements of a constant input.
  std::vector<int64_t> integers(size_t position) const;
  HostTensor constant(size_t position) const;

  bool has(llvm::StringRef name) const { return find(name) != nullptr; }
  int64_t integer(llvm::StringRef name) const { return get<mlir::IntegerAttr>(name).getInt(); }
  bool flag(llvm::StringRef name) const { return has(name) && integer(name) != 0; }
  double real(llvm::StringRef name) const { return get<mlir::FloatAttr>(name).getValueAsDouble(); }
  std::string text(llvm::StringRef name) const { return get<mlir::StringAttr>(name).str(); }
  /// The position of the attribute's text among `choices`.
  size_t choice(llvm::StringRef name, std::initializer_list<std::string_view> choices) const;
  std::vector<int64_t> integers(llvm::StringRef name, std::vector<int64_t> otherwise) const;

  template <typename Attribute>
  Attribute get(llvm::StringRef name) const {
    return llvm::cast<Attribute>(require(name));
  }

private:
  mlir::Attribute find(llvm::StringRef name) const;
  mlir::Attribute require(llvm::StringRef name) const;
  [[noreturn]] void failOnRunTimeInput(size_t position) const;

  mlir::Operation *op;
  Graph &owner;
};

/// May leave out trailing results.
struct Results : std::vector<Tensor> {
  Results(Tensor only) : vector{only} {}
  Results(std::vector<Tensor> all) : vector(std::move(all)) {}
};

/// Translates one front op's conventions into calls of the operator library.
using Adapter = std::function<Results(const Node &)>;
using AdapterTable = std::map<std::string, Adapter, std::less<>>;

/// Null if the front op is not implemented.
const Adapter *findAdapter(mlir::OperationName name);

} // namespace opweave::ops
