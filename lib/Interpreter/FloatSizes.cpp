// Shape arithmetic that an exporter wrote in floats, such as `ceil(height / 2) * 2`. It is followed
// only through steps that floats do exactly, for sizes that they hold exactly.
#include "FloatSizes.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Support/Limits.h"

#include <cmath>

namespace opweave {
namespace {

using namespace weave;

constexpr int64_t kMaxSteps = 512;
constexpr int64_t kMaxConstant = 1 << 16, kMaxDenominator = 1 << 10;

struct Fraction {
  Dim numerator;
  int64_t denominator = 1;

  /// If not, a float is only near it, though never on the other side of a whole number.
  bool isExact() const { return llvm::isPowerOf2_64(denominator); }
};

std::optional<Fraction> fractionOf(double number) {
  for (int64_t denominator = 1; denominator <= kMaxDenominator; denominator *= 2)
    if (double scaled = number * static_cast<double>(denominator);
        scaled == std::floor(scaled) && std::abs(scaled) <= kMaxConstant)
      return Fraction{static_cast<int64_t>(scaled), denominator};
  return std::nullopt;
}

std::optional<Fraction> applyToFractions(Function function, const Fraction &a, const Fraction &b) {
  if (function == Function::Floor)
    return Fraction{floorDiv(a.numerator, a.denominator)};
  if (function == Function::Ceil)
    return Fraction{ceilDiv(a.numerator, a.denominator)};
  if (function == Function::Cast)
    return a;
  if (!a.isExact() || !b.isExact())
    return std::nullopt;
  int64_t common = std::max(a.denominator, b.denominator);
  Dim x = a.numerator * (common / a.denominator), y = b.numerator * (common / b.denominator);
  switch (function) {
  case Function::Neg:
    return Fraction{x * -1, common};
  case Function::Add:
    return Fraction{x + y, common};
  case Function::Sub:
    return Fraction{x - y, common};
  case Function::Min:
    return Fraction{min(x, y), common};
  case Function::Max:
    return Fraction{max(x, y), common};
  case Function::Mul:
    return Fraction{a.numerator * b.numerator, a.denominator * b.denominator};
  case Function::Div:
    if (y.isConstant() && y.constant() > 0)
      return Fraction{x, y.constant()};
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

class FractionEvaluator {
public:
  explicit FractionEvaluator(IntegerAt integerAt) : integerAt(integerAt) {}

  std::optional<Fraction> elementAt(mlir::Value value, const Index &index) {
    TensorType type = typeOf(value);
    if (!type.getElement().isFloat()) {
      std::optional<Dim> whole = integerAt(value, index);
      return whole ? std::optional(Fraction{*whole}) : std::nullopt;
    }
    Dim count = product(type.getShape());
    mlir::Operation *op = value.getDefiningOp();
    if (!op || type.getElement().bytes < kFloat32.bytes || ++steps > kMaxSteps ||
        !count.isConstant() || count.constant() > limits::kSizeElements || !isConstant(index))
      return std::nullopt;
    if (std::optional<HostTensor> constant = evaluateConstant(value))
      return fractionOf(constant->values<double>()[linearize(index, type.getShape()).constant()]);
    if (op->hasTrait<Movement>())
      for (const Read &read : movementReads(op, index))
        if (read.conditions.empty() || !isConstant(read.conditions))
          return read.conditions.empty() ? elementAt(read.value, read.index) : std::nullopt;
    auto elementwise = llvm::dyn_cast<ElementwiseOp>(op);
    return elementwise ? compute(elementwise, index) : std::nullopt;
  }

private:
  std::optional<Fraction> compute(ElementwiseOp op, const Index &index) {
    std::optional<Fraction> a = elementAt(op.getInputs().front(), index);
    std::optional<Fraction> b =
        a && op.getInputs().size() > 1 ? elementAt(op.getInputs().back(), index) : a;
    std::optional<Fraction> result =
        a && b ? applyToFractions(op.getFunction(), *a, *b) : std::nullopt;
    return result && result->denominator <= kMaxConstant ? result : std::nullopt;
  }

  IntegerAt integerAt;
  int64_t steps = 0;
};

} // namespace

std::optional<Dim> truncatedSize(mlir::Value value, const Index &index, IntegerAt integerAt) {
  std::optional<Fraction> x = FractionEvaluator(integerAt).elementAt(value, index);
  if (!x || x->denominator == 1)
    return x ? std::optional(x->numerator) : std::nullopt;
  return floorDiv(max(x->numerator, 0), x->denominator) -
         floorDiv(max(x->numerator * -1, 0), x->denominator);
}

} // namespace opweave
