// Rounds the operands of float32 contractions to 16 bits. The sums stay in float32.
#include "StoredForms.h"
#include "Utilities.h"
#include "Widening.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Transforms/NarrowProducts.h"

#include <cmath>

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

constexpr double kLargestFloat16 = 65504;

/// Weights alone are narrowed to save memory, which only constants do.
bool canNarrowAlone(mlir::Value weights, ElementType type) {
  if (!weights.getDefiningOp<ConstantOp>())
    return false;
  return type != kFloat16 || llvm::all_of(evaluateConstant(weights).value().values<double>(),
                                          [](double x) { return std::abs(x) <= kLargestFloat16; });
}

/// Rounds it before any view, so that the kernel that makes it can.
Tensor narrowed(Tensor x, ElementType type) {
  mlir::Operation *op = x.value().getDefiningOp();
  if (x.element() == type || !isView(op) || llvm::isa<ReorderOp>(op))
    return ops::cast(x, type);
  Tensor source = narrowed({x.graph(), op->getOperand(0)}, type);
  return {x.graph(), cloneOn(op, source.value(), x.graph().builder)};
}

} // namespace

void makeHalfProducts(mlir::func::FuncOp graph,
                      llvm::function_ref<std::optional<FactorTypes>(mlir::Operation *)> typesFor) {
  for (mlir::Operation *op : snapshot(graph)) {
    if (!op->hasTrait<Contraction>() || !mayRound(op) || isDepthwise(op))
      continue;
    std::optional<FactorTypes> types = typesFor(op);
    if (!types || (types->input == kFloat32 && !canNarrowAlone(op->getOperand(1), types->weights)))
      continue;
    mlir::OpBuilder builder(op);
    ops::Graph at(builder, op->getLoc());
    Tensor input = narrowed({at, op->getOperand(0)}, types->input);
    Tensor weights = narrowed({at, op->getOperand(1)}, types->weights);
    op->getResult(0).replaceAllUsesWith(widening(op, input, weights).value());
  }
  eraseUnused(graph);
}

} // namespace opweave
