// Rounds the operands of float32 contractions to 16 bits. The sums stay in float32.
#include "StoredForms.h"
#include "Utilities.h"
#include "Widening.h"
#include "opweave/Dialect/CodedWeights.h"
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

class Narrower {
public:
  /// Rounds it before any view, so that the kernel that makes it can.
  mlir::Value get(mlir::Value value, ElementType type) {
    if (typeOf(value).getElement() == type)
      return value;
    if (mlir::Value found = known.lookup(value))
      return found;
    mlir::OpBuilder builder(value.getContext());
    builder.setInsertionPointAfterValue(value);
    ops::Graph graph(builder, value.getLoc());
    mlir::Operation *op = value.getDefiningOp();
    mlir::Value narrow = isView(op) && !llvm::isa<ReorderOp>(op)
                             ? cloneOn(op, get(op->getOperand(0), type), builder)
                             : ops::cast({graph, value}, type).value();
    return known[value] = narrow;
  }
  bool isEmpty() const { return known.empty(); }

private:
  /// A graph has one 16-bit type.
  llvm::DenseMap<mlir::Value, mlir::Value> known;
};

} // namespace

void makeHalfProducts(mlir::func::FuncOp graph,
                      llvm::function_ref<std::optional<FactorTypes>(mlir::Operation *)> typesFor) {
  Narrower narrower;
  for (mlir::Operation *op : snapshot(graph)) {
    if (!op->hasTrait<Contraction>() || !mayRound(op) || isDepthwise(op) ||
        isDecoded(op->getOperand(1)))
      continue;
    std::optional<FactorTypes> types = typesFor(op);
    if (!types || (types->input == kFloat32 && !canNarrowAlone(op->getOperand(1), types->weights)))
      continue;
    mlir::OpBuilder builder(op);
    ops::Graph at(builder, op->getLoc());
    Tensor input(at, narrower.get(op->getOperand(0), types->input));
    Tensor weights(at, narrower.get(op->getOperand(1), types->weights));
    op->getResult(0).replaceAllUsesWith(widening(op, input, weights).value());
  }
  eraseUnused(graph);
  if (!narrower.isEmpty())
    foldConstants(graph);
}

} // namespace opweave
