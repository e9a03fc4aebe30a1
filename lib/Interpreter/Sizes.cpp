// Evaluates a model's shape arithmetic symbolically, one element at a time.
#include "Evaluate.h"
#include "FloatSizes.h"
#include "opweave/Dialect/Functions.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Support/Limits.h"

namespace opweave {
namespace {

using namespace weave;

constexpr int64_t kMaxDepth = 256;

Dim isPositive(const Dim &value) { return min(max(value, 0), 1); }

std::optional<Dim> applyToSizes(Function function, const std::vector<Dim> &operands) {
  const Dim &a = operands.front(), &b = operands.back();
  switch (function) {
  case Function::Add:
    return a + b;
  case Function::Sub:
    return a - b;
  case Function::Mul:
  case Function::And:
    return a * b;
  case Function::Div:
  case Function::Rem: {
    if (!isNonNegative(b) || b == 0)
      return std::nullopt;
    Dim quotient = floorDiv(max(a, 0), b) - floorDiv(max(a * -1, 0), b);
    return function == Function::Div ? quotient : a - quotient * b;
  }
  case Function::Min:
    return min(a, b);
  case Function::Max:
  case Function::Or:
    return max(a, b);
  case Function::Neg:
    return a * -1;
  case Function::Abs:
    return max(a, a * -1);
  case Function::Equal:
    return 1 - isPositive(a - b) - isPositive(b - a);
  case Function::Xor:
    return isPositive(a - b) + isPositive(b - a);
  case Function::Less:
    return isPositive(b - a);
  case Function::LessEqual:
    return 1 - isPositive(a - b);
  case Function::Select:
    return a * operands[1] + (1 - a) * b;
  default:
    return std::nullopt;
  }
}

class SizeEvaluator {
public:
  std::optional<Dim> elementAt(mlir::Value value, const Index &index) {
    auto key = std::pair(value.getAsOpaquePointer(), str(index));
    if (auto found = known.find(key); found != known.end())
      return found->second;
    if (!value.getDefiningOp() || depth == kMaxDepth || typeOf(value).getElement().isFloat() ||
        typeOf(value).getElement().isEncoded())
      return std::nullopt;
    ++depth;
    std::optional<Dim> element;
    try {
      element = compute(value.getDefiningOp(), index);
    } catch (const limits::LongSize &) {
      // It is then computed, and measured, at run time.
      element = std::nullopt;
    }
    --depth;
    return known[key] = element;
  }

private:
  const std::optional<HostTensor> &constantOf(mlir::Operation *op) {
    auto [entry, isNew] = constants.try_emplace(op);
    if (isNew)
      entry->second = evaluateConstant(op->getResult(0));
    return entry->second;
  }

  std::optional<Dim> compute(mlir::Operation *op, const Index &index) {
    if (auto dim = llvm::dyn_cast<DimOp>(op))
      return dim.getValue();
    if (llvm::isa<IotaOp>(op))
      return index[0];
    if (const std::optional<HostTensor> &constant = constantOf(op)) {
      Dim position = linearize(index, shapeOf(op->getResult(0)));
      if (!position.isConstant() || position.constant() < 0 ||
          position.constant() >= constant->size())
        return std::nullopt;
      int64_t element = 0;
      constant->read(position.constant(), std::span<int64_t>(&element, 1));
      return element;
    }
    if (op->hasTrait<Movement>())
      return computeMovement(op, index);
    if (auto gather = llvm::dyn_cast<GatherOp>(op)) {
      std::optional<Dim> position = elementAt(gather.getIndices(), gather.getIndicesIndex(index));
      if (!position || !isNonNegative(*position) ||
          !isNonNegative(shapeOf(gather.getInput())[gather.getAxis()] - 1 - *position))
        return std::nullopt;
      return elementAt(gather.getInput(), gather.getInputIndex(index, *position));
    }
    if (auto reduce = llvm::dyn_cast<ReduceOp>(op))
      return computeReduce(reduce);
    auto elementwise = llvm::dyn_cast<ElementwiseOp>(op);
    return elementwise ? computeElementwise(elementwise, index) : std::nullopt;
  }

  std::optional<Dim> computeMovement(mlir::Operation *op, const Index &index) {
    for (const Read &read : movementReads(op, index)) {
      if (!isConstant(read.conditions))
        break;
      if (read.conditions.empty())
        return elementAt(read.value, read.index);
    }
    return std::nullopt;
  }

  std::optional<Dim> computeReduce(ReduceOp op) {
    const Shape &shape = shapeOf(op.getInput());
    if (shape.size() != 1 || op.getAxes().empty() || !op.getLimits().empty() ||
        !shape[0].isConstant() || shape[0].constant() > limits::kSizeElements)
      return std::nullopt;
    std::optional<Dim> total;
    for (int64_t i = 0; i < shape[0].constant() && (i == 0 || total); ++i) {
      std::optional<Dim> element = elementAt(op.getInput(), {i});
      total = total && element ? applyToSizes(op.getFunction(), {*total, *element}) : element;
    }
    return total;
  }

  std::optional<Dim> computeElementwise(ElementwiseOp op, const Index &index) {
    std::vector<Dim> operands;
    for (mlir::Value input : op.getInputs()) {
      bool truncates = op.getFunction() == Function::Cast && typeOf(input).getElement().isFloat() &&
                       op.getType().getElement().isInteger();
      std::optional<Dim> operand =
          truncates ? truncatedSize(input, index, std::bind_front(&SizeEvaluator::elementAt, this))
                    : elementAt(input, index);
      if (!operand)
        return std::nullopt;
      operands.push_back(*operand);
    }
    ElementType type = op.getType().getElement();
    if (!type.isBool() && (!type.isSigned() || type.bytes < 4))
      return std::nullopt;
    if (type.isInteger() && infoOf(op.getFunction()).domain == FunctionInfo::Domain::Bits)
      return std::nullopt;
    if (op.getFunction() != Function::Cast)
      return applyToSizes(op.getFunction(), operands);
    return type.isBool() ? applyToSizes(Function::Xor, {operands[0], 0}) : operands[0];
  }

  std::map<std::pair<void *, std::string>, std::optional<Dim>> known;
  std::map<mlir::Operation *, std::optional<HostTensor>> constants;
  int64_t depth = 0;
};

} // namespace

std::optional<std::vector<Dim>> evaluateSizes(mlir::Value value) {
  const Shape &shape = shapeOf(value);
  Dim count = product(shape);
  if (!count.isConstant() || count.constant() > limits::kSizeElements)
    return std::nullopt;
  SizeEvaluator evaluator;
  std::vector<Dim> sizes;
  for (int64_t position = 0; position < count.constant(); ++position) {
    std::optional<Dim> size = evaluator.elementAt(value, delinearize(position, shape));
    if (!size)
      return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

std::optional<Dim> evaluateSize(mlir::Value value, const Index &index) {
  return SizeEvaluator().elementAt(value, index);
}

} // namespace opweave
