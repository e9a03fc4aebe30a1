#include "ShiftedBytes.h"

#include "StoredForms.h"
#include "Utilities.h"

namespace opweave {
namespace {

using namespace weave;
using mlir::Value;
using ops::Tensor;

/// Whether adding a number to the elements of `op` is the same as adding it to its sources'.
bool commutesWithOffset(mlir::Operation *op) {
  auto reduce = llvm::dyn_cast_if_present<ReduceOp>(op);
  return (op && op->hasTrait<Movement>()) ||
         (reduce && reduce.getFunction() == Function::Max && reduce.getLimits().empty() &&
          reduce.getInput().getDefiningOp<WindowOp>());
}

} // namespace

Value ShiftedBytes::get(Value bytes, ElementType type, int64_t offset) {
  if (typeOf(bytes).getElement() == type)
    return bytes;
  for (const Shifted &shifted : known.lookup(bytes))
    if (shifted.offset == offset && typeOf(shifted.value).getElement() == type)
      return shifted.value;
  Shifted shifted = shift(bytes, type, offset);
  known[bytes].push_back(shifted);
  return shifted.value;
}

ShiftedBytes::Shifted ShiftedBytes::shift(Value bytes, ElementType type, int64_t offset) {
  mlir::OpBuilder builder(bytes.getContext());
  builder.setInsertionPointAfterValue(bytes);
  mlir::Operation *op = bytes.getDefiningOp();
  if (commutesWithOffset(op)) {
    auto operands = llvm::map_to_vector(op->getOperands(),
                                        [&](Value operand) { return get(operand, type, offset); });
    return {cloneOn(op, operands, builder), offset};
  }
  ops::Graph graph(builder, bytes.getLoc());
  // Bytes wrap, so the offset can be added before they are cut from an int32. What was
  // just quantized is right in its low 16 bits too.
  ElementwiseOp cut =
      type.bytes == 1 || Quantized::of(bytes) ? applying(Function::Cast, bytes) : nullptr;
  bool isCut = cut && typeOf(cut.getInputs()[0]).getElement() == kInt32;
  Tensor wide = ops::cast({graph, isCut ? cut.getInputs()[0] : bytes}, kInt32);
  return {ops::cast(wide + static_cast<double>(offset), type).value(), offset,
          isCut ? nullptr : wide.value().getDefiningOp()};
}

void ShiftedBytes::redirectOtherReaders() {
  for (auto &[bytes, forms] : known) {
    mlir::Operation *source = bytes.getDefiningOp();
    if (forms.size() > 1 || !source || llvm::isa<ConstantOp>(source) || isOutput(bytes))
      continue;
    for (mlir::OpOperand &use : llvm::make_early_inc_range(bytes.getUses())) {
      mlir::Operation *user = use.getOwner();
      if (user == forms[0].reader)
        continue;
      mlir::OpBuilder builder(user);
      ops::Graph graph(builder, bytes.getLoc());
      Tensor wide =
          ops::cast({graph, forms[0].value}, kInt32) - static_cast<double>(forms[0].offset);
      if (llvm::isa<ElementwiseOp>(user) && applying(Function::Cast, user->getResult(0)) &&
          user->getResult(0).getType() == wide.type())
        user->getResult(0).replaceAllUsesWith(wide.value());
      else
        use.set(ops::cast(wide, typeOf(bytes).getElement()).value());
    }
  }
}

} // namespace opweave
