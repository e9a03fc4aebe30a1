#include "opweave/Report/Expected.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Conversions.h"

#include "llvm/ADT/ScopeExit.h"

namespace opweave {
namespace {

using namespace weave;

/// In steps. A float32 of up to 255 steps is off by this after a few roundings.
constexpr double kNearTie = 0x1p-14;

/// The operands that quantizing rounds.
std::vector<mlir::OpOperand *> findRoundings(mlir::Operation *root) {
  std::vector<mlir::OpOperand *> roundings;
  root->walk([&](ElementwiseOp op) {
    mlir::Value addend = op.getInputs().back();
    while (isView(addend.getDefiningOp()))
      addend = addend.getDefiningOp()->getOperand(0);
    if (op.getFunction() == Function::Add && addend.getDefiningOp<ConstantOp>() &&
        product(shapeOf(addend)) == 1 &&
        evaluateConstant(addend).value().values<double>()[0] == ops::kRounder)
      roundings.push_back(&op->getOpOperand(0));
  });
  return roundings;
}

std::vector<HostTensor> tilted(std::span<mlir::OpOperand *const> roundings, double tilt,
                               llvm::function_ref<std::vector<HostTensor>()> interpret) {
  for (mlir::OpOperand *use : roundings) {
    mlir::OpBuilder builder(use->getOwner());
    ops::Graph graph(builder, use->getOwner()->getLoc());
    use->set((ops::Tensor(graph, use->get()) + tilt).value());
  }
  llvm::scope_exit restore([&] {
    for (mlir::OpOperand *use : roundings) {
      mlir::Operation *added = use->get().getDefiningOp();
      use->set(added->getOperand(0));
      while (added) {
        mlir::Operation *source =
            added->getNumOperands() ? added->getOperands().back().getDefiningOp() : nullptr;
        std::exchange(added, source)->erase();
      }
    }
  });
  return interpret();
}

Difference compareAsNumbers(const HostTensor &actual, const HostTensor &reference) {
  return compare(HostTensor::of(kFloat64, actual.shape(), actual.values<double>()),
                 HostTensor::of(kFloat64, reference.shape(), reference.values<double>()));
}

} // namespace

Expected::Expected(mlir::Operation *root, llvm::function_ref<std::vector<HostTensor>()> interpret)
    : results(interpret()) {
  if (std::vector<mlir::OpOperand *> roundings = findRoundings(root); !roundings.empty())
    for (double tilt : {-kNearTie, kNearTie})
      tiltedResults.push_back(tilted(roundings, tilt, interpret));
}

std::vector<Difference> Expected::compareWith(std::span<const HostTensor> actual) const {
  std::vector<Difference> differences;
  for (auto [i, got, wanted] : llvm::enumerate(actual, results)) {
    Difference &difference = differences.emplace_back(compare(got, wanted));
    for (const std::vector<HostTensor> &moved : tiltedResults) {
      if (difference.meetsContract() || moved[i].shape() != wanted.shape())
        continue;
      Difference loose = compareAsNumbers(got, wanted);
      loose.limit = 2 * compareAsNumbers(moved[i], wanted).relativeError;
      loose.isDueToTies = true;
      difference = loose.meetsContract() ? loose : difference;
    }
  }
  return differences;
}

} // namespace opweave
