#pragma once

#include "opweave/Definitions/Definitions.h"
#include "opweave/Dialect/WeaveTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectInterface.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

/// What the dialects that come from definitions share, whether built in or loaded at run time.
///
/// An enum's value is a `weave::CaseAttr`, and flags are an array of those. A struct is a
/// dictionary, and a union one with a single entry. A nested operator is the dictionary of its
/// attributes, with its name under `kNestedOperator`.
namespace opweave::front {

inline constexpr llvm::StringLiteral kOpset = "opset";
inline constexpr llvm::StringLiteral kNestedOperator = "weave.op";

class Definitions : public mlir::DialectInterface::Base<Definitions> {
public:
  Definitions(mlir::Dialect *dialect, const Json &root) : Base(dialect) { definition.extend(root); }

  DialectDefinition definition;
};

/// Makes a dialect of a definitions file, or adds to the one that has its name.
const DialectDefinition &loadDefinitions(mlir::MLIRContext &context, const Json &root);
/// Adds the file's operators to a dialect that was made for it, or that has its name.
const DialectDefinition &extendDialect(mlir::Dialect &dialect, const Json &root);

/// Null for other dialects.
const DialectDefinition *definitionsOf(mlir::Dialect *dialect);
/// Loads and lists all front dialects.
std::vector<const DialectDefinition *> allDialects(mlir::MLIRContext &context);
/// Throws, with a suggestion, if there is none of that name.
const DialectDefinition &findDialect(mlir::MLIRContext &context, const std::string &name);

/// An operator at one opset.
struct Operator {
  Operator(const DialectDefinition &dialect, std::string_view name, int64_t opset)
      : dialect(&dialect), name(dialect.canonicalName(name)), opset(opset),
        definition(&dialect.get(name, opset)) {}
  explicit Operator(mlir::Operation *op);

  /// Throws unless a node fits the definition. Untyped operands pass.
  void check(mlir::TypeRange operands, size_t resultCount, mlir::DictionaryAttr attributes) const;
  /// Checks and builds a front op.
  mlir::Operation *create(mlir::OpBuilder &builder, mlir::Location location,
                          mlir::ValueRange operands, mlir::TypeRange results,
                          mlir::DictionaryAttr attributes,
                          llvm::MutableArrayRef<std::unique_ptr<mlir::Region>> graphs = {}) const;

  const DialectDefinition *dialect;
  std::string name;
  int64_t opset;
  const OperatorVersion *definition;
};

/// Without the opset.
mlir::DictionaryAttr attributesOf(mlir::Operation *op);

/// Throws unless `value` is of the type that `definition` gives.
void checkAttribute(const DialectDefinition &dialect, const AttributeDefinition &definition,
                    mlir::Attribute value);

mlir::LogicalResult verifyFrontOp(mlir::Operation *op);

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): MLIR constructs traits from outside.
template <typename Op>
class MatchesDefinition : public mlir::OpTrait::TraitBase<Op, MatchesDefinition> {
public:
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) { return verifyFrontOp(op); }
};
// NOLINTEND(bugprone-crtp-constructor-accessibility)

} // namespace opweave::front

namespace opweave::onnx {
void registerDialect(mlir::DialectRegistry &registry);
} // namespace opweave::onnx

namespace opweave::dml {
void registerDialect(mlir::DialectRegistry &registry);
} // namespace opweave::dml
