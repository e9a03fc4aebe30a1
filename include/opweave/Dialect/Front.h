#pragma once

#include "opweave/Definitions/Definitions.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

/// What the dialects that are generated from definitions share.
namespace opweave::front {

inline constexpr llvm::StringLiteral kOpset = "opset";

class Definitions : public mlir::DialectInterface::Base<Definitions> {
public:
  Definitions(mlir::Dialect *dialect, std::string_view json)
      : Base(dialect), definition(parseDefinitions(json)) {}

  const DialectDefinition definition;
};

/// Null for other dialects.
const DialectDefinition *definitionsOf(mlir::Dialect *dialect);

/// The definition of a front op at its opset. Throws if there is none.
const OperatorVersion &definitionOf(mlir::Operation *op);

/// Throws unless a node fits `definition`. Untyped operands pass.
void checkNode(const OperatorVersion &definition, mlir::TypeRange operands, size_t resultCount,
               llvm::ArrayRef<mlir::NamedAttribute> attributes);
void checkFrontOp(mlir::Operation *op);

mlir::Attribute toAttribute(mlir::MLIRContext *context, const AttributeValue &value);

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
