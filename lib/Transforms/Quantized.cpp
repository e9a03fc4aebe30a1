#include "Quantized.h"

#include "Utilities.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Conversions.h"

namespace opweave {
namespace {

using namespace weave;
using mlir::Value;

/// The operand of a cast to `type`, or null.
Value castTo(ElementType type, Value value) {
  ElementwiseOp cast = applying(Function::Cast, value);
  return cast && cast.getType().getElement() == type ? cast.getInputs()[0] : nullptr;
}

bool fitsInto(ElementType type, Value zero) {
  Value source = zero;
  while (isView(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  if (Value narrow = castTo(kInt32, source); narrow && typeOf(narrow).getElement() == type)
    return true;
  std::optional<HostTensor> constant = evaluateConstant(zero);
  auto [low, high] = ops::rangeOf(type);
  return constant &&
         llvm::all_of(constant->values<double>(), [&](double x) { return x >= low && x <= high; });
}

std::optional<Dequantized> asCentered(Value value) {
  Dequantized centered;
  if (ElementwiseOp sub = applying(Function::Sub, value)) {
    value = sub.getInputs()[0];
    centered.zero = beforeBroadcast(sub.getInputs()[1]);
  }
  centered.stored = castTo(kInt32, value);
  if (!centered.stored || !isByte(centered.stored) ||
      (centered.zero && !fitsInto(typeOf(centered.stored).getElement(), centered.zero)))
    return std::nullopt;
  return centered;
}

/// If `value` applies `function` with a constant number, steps back to the other operand.
std::optional<double> takeScalar(Function function, Value &value) {
  ElementwiseOp op = applying(function, value);
  std::optional<double> number = op ? scalarOf(op.getInputs()[1]) : std::nullopt;
  if (number)
    value = op.getInputs()[0];
  return number;
}

} // namespace

bool isByte(Value value) { return llvm::is_contained({kInt8, kUInt8}, typeOf(value).getElement()); }

ElementwiseOp applying(Function function, Value value) {
  auto op = value.getDefiningOp<ElementwiseOp>();
  return op && op.getFunction() == function ? op : nullptr;
}

bool isDequantizing(mlir::Operation *op) {
  // A shifted tensor has two zero points.
  constexpr int kMaxSteps = 5;
  for (int i = 0; i < kMaxSteps && llvm::isa_and_present<ElementwiseOp>(op); ++i) {
    Function function = llvm::cast<ElementwiseOp>(op).getFunction();
    Value source = op->getOperand(0), other = op->getOperands().back();
    if (typeOf(op->getResult(0)).getElement().bytes != 4 ||
        (function != Function::Cast && !((function == Function::Sub || function == Function::Mul) &&
                                         other.getDefiningOp<BroadcastOp>())))
      return false;
    if (isByte(source))
      return true;
    op = source.getDefiningOp();
  }
  return false;
}

std::optional<double> scalarOf(Value value) {
  if (!value)
    return 0;
  value = beforeBroadcast(value);
  std::optional<HostTensor> constant =
      product(shapeOf(value)) == 1 ? evaluateConstant(value) : std::nullopt;
  return constant ? std::optional(constant->values<double>()[0]) : std::nullopt;
}

std::optional<Dequantized> Dequantized::of(Value value) {
  ElementwiseOp mul = applying(Function::Mul, value);
  if (!mul)
    return asCentered(value);
  Value centered = castTo(kFloat32, mul.getInputs()[0]);
  std::optional<Dequantized> result = centered ? asCentered(centered) : std::nullopt;
  if (result)
    result->scale = beforeBroadcast(mul.getInputs()[1]);
  return result;
}

bool Dequantized::isPerTensor() const {
  return llvm::all_of(std::array{zero, scale},
                      [](Value value) { return !value || product(shapeOf(value)) == 1; });
}

bool Dequantized::isLike(const Dequantized &other) const {
  return typeOf(stored).getElement() == typeOf(other.stored).getElement() && scalarOf(zero) &&
         scalarOf(zero) == scalarOf(other.zero) && scalarOf(scale) &&
         scalarOf(scale) == scalarOf(other.scale);
}

std::optional<Quantized> Quantized::of(Value value) {
  ElementwiseOp cast = applying(Function::Cast, value);
  if (!cast || !isByte(value))
    return std::nullopt;
  Value step = cast.getInputs()[0];
  double zero = takeScalar(Function::Add, step).value_or(0);
  ElementwiseOp bits = applying(Function::Bitcast, step);
  if (!bits)
    return std::nullopt;
  step = bits.getInputs()[0];
  if (takeScalar(Function::Add, step) != ops::kRounder)
    return std::nullopt;
  Value clamped = step;
  auto [low, high] = ops::rangeOf(typeOf(value).getElement());
  if (takeScalar(Function::Min, step) != high - zero ||
      takeScalar(Function::Max, step) != low - zero)
    return std::nullopt;
  return Quantized{step, clamped, zero};
}

} // namespace opweave
