#pragma once

#include "opweave/Dialect/WeaveTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace opweave::weave {

/// One element of an operand. It is read only where all `conditions` are at least 0.
struct Read {
  mlir::Value value;
  Index index;
  std::vector<Dim> conditions;

  /// Adds the condition unless it always holds.
  void require(const Dim &condition) {
    if (!isNonNegative(condition))
      conditions.push_back(condition);
  }
};

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): MLIR constructs traits from outside.
template <typename Op>
class Movement : public mlir::OpTrait::TraitBase<Op, Movement> {};
template <typename Op>
class Contraction : public mlir::OpTrait::TraitBase<Op, Contraction> {};
template <typename Op>
class Sequential : public mlir::OpTrait::TraitBase<Op, Sequential> {};
// NOLINTEND(bugprone-crtp-constructor-accessibility)

mlir::LogicalResult verifyTensorOp(mlir::Operation *op);

} // namespace opweave::weave

#include "weave.op-interface-decls.inc"
#define GET_OP_CLASSES
#include "weave.op-decls.inc"

namespace opweave::weave {

inline bool widens(mlir::Operation *contraction) { return contraction->hasAttr("widens"); }
/// How many steps of depth a lane takes at once.
int64_t wordLengthOf(mlir::Operation *contraction);

/// The value that starts where `value` does in memory: itself, unless it is an alias.
mlir::Value storageOf(mlir::Value value);

/// The index into `from` of the element that a reshape to `to` puts at `index`.
Index indexBeforeReshape(const Index &index, const Shape &from, const Shape &to);

/// Whether `op`, which may be null, moves the elements of one operand with no conditions.
inline bool isView(mlir::Operation *op) {
  return op && op->hasTrait<Movement>() && op->getNumOperands() == 1;
}

/// How many windows of `size` taps fit into `extent`.
Dim windowCount(const Dim &extent, int64_t size, int64_t stride, int64_t dilation);

/// The reads of a movement op, which need no new variables.
std::vector<Read> movementReads(mlir::Operation *op, const Index &index);

/// Follows `value` at `index` back through movement ops that have a single, unconditional read.
Read resolveView(mlir::Value value, const Index &index);

/// Every read that computing `value` at `index` makes, down to block arguments and contractions.
std::vector<Read> traceReads(mlir::Value value, const Index &index, VariableSource &variables);

/// Of those, the first read of the largest block argument.
std::optional<Read> largestInputRead(mlir::Value value, const Index &index,
                                     VariableSource &variables);

} // namespace opweave::weave
