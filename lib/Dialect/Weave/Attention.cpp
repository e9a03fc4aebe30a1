// Recognizes attention by following one element of its weights back to the scores.
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::weave {
namespace {

bool isSame(const Read &a, const Read &b) { return a.value == b.value && a.index == b.index; }

/// The operands of `read` with their views resolved, if it applies `function`. Otherwise none.
std::vector<Read> operandsOf(const Read &read, Function function) {
  std::vector<Read> operands;
  if (auto op = read.value.getDefiningOp<ElementwiseOp>(); op && op.getFunction() == function)
    for (mlir::Value input : op.getInputs())
      operands.push_back(resolveView(input, read.index));
  return operands;
}

bool isNumber(const Read &read, double number) {
  auto constant = read.value.getDefiningOp<ConstantOp>();
  return constant && product(shapeOf(constant)) == 1 &&
         fromAttribute(constant.getValue()).values<double>()[0] == number;
}

/// Whether `total` combines `element` over all values of `key`, and over nothing else.
bool reducesOver(const Read &total, Function function, const Read &element, const Dim &key) {
  auto reduce = total.value.getDefiningOp<ReduceOp>();
  if (!reduce || reduce.getFunction() != function || reduce.getAxes().size() != 1 ||
      !reduce.getLimits().empty() ||
      llvm::any_of(total.index, [&](const Dim &position) { return position.uses(key); }))
    return false;
  int64_t axis = reduce.getAxes()[0];
  Index index = total.index;
  index[axis] = key;
  return shapeOf(reduce.getInput())[axis] == key.asAtom()->lhs &&
         isSame(resolveView(reduce.getInput(), index), element);
}

/// where(isNan(x), 0, x) -> x
std::optional<Read> beforeZeroingNan(const Read &read) {
  std::vector<Read> choice = operandsOf(read, Function::Select);
  if (choice.empty() || !isNumber(choice[1], 0))
    return std::nullopt;
  std::vector<Read> negation = operandsOf(choice[0], Function::Xor);
  if (negation.empty() || !isNumber(negation[1], 1))
    return std::nullopt;
  std::vector<Read> test = operandsOf(negation[0], Function::Equal);
  return !test.empty() && isSame(test[0], choice[2]) && isSame(test[1], choice[2])
             ? std::optional(choice[2])
             : std::nullopt;
}

/// exp(x - max(x)) / sum(exp(x - max(x))) -> x
std::optional<Read> beforeSoftmax(const Read &read, const Dim &key) {
  std::vector<Read> ratio = operandsOf(read, Function::Div);
  if (std::vector<Read> factors = operandsOf(read, Function::Mul); !factors.empty())
    if (std::vector<Read> inverse = operandsOf(factors[1], Function::Div);
        !inverse.empty() && isNumber(inverse[0], 1))
      ratio = {factors[0], inverse[1]};
  if (ratio.empty() || !reducesOver(ratio[1], Function::Add, ratio[0], key))
    return std::nullopt;
  std::vector<Read> exponent = operandsOf(ratio[0], Function::Exp);
  std::vector<Read> shift = exponent.empty() ? exponent : operandsOf(exponent[0], Function::Sub);
  return !shift.empty() && reducesOver(shift[1], Function::Max, shift[0], key)
             ? std::optional(shift[0])
             : std::nullopt;
}

/// Adds each read of a matmul that `read` makes through a few elementwise ops and views.
void findProducts(const Read &read, int64_t steps, std::vector<Read> &products) {
  if (read.value.getDefiningOp<MatmulOp>())
    products.push_back(read);
  else if (auto op = read.value.getDefiningOp<ElementwiseOp>(); op && steps > 0)
    for (mlir::Value input : op.getInputs())
      findProducts(resolveView(input, read.index), steps - 1, products);
}

/// All the rows of one batch must share their keys, and each key has a column of its own.
bool givesScores(const Read &product, MatmulOp mixing, std::span<const Dim> weightsIndex) {
  auto scoring = product.value.getDefiningOp<MatmulOp>();
  std::span<const Dim> rowsAndKey =
      weightsIndex.subspan(mixing.getWeights().getType().getRank() - 2);
  for (int64_t axis = 0; axis + 1 < std::ssize(product.index); ++axis)
    if (axis < scoring.getWeights().getType().getRank() - 2
            ? product.index[axis].partUsing(rowsAndKey) != 0
            : product.index[axis].uses(weightsIndex.back()))
      return false;
  return product.index.back() == weightsIndex.back() && scoring.getType().getElement() == kFloat32;
}

} // namespace

std::optional<Attention> Attention::endingIn(mlir::Operation *op) {
  constexpr int64_t kMaxSteps = 8;
  auto mixing = llvm::dyn_cast_if_present<MatmulOp>(op);
  if (!mixing || mixing.getType().getElement() != kFloat32 ||
      shapeOf(mixing.getInput()).back() == 1)
    return std::nullopt;
  Index index = VariableSource().next(shapeOf(mixing.getInput()));
  const Dim &key = index.back();
  Read weights = resolveView(mixing.getInput(), index);
  std::optional<Read> unguarded = beforeZeroingNan(weights);
  std::optional<Read> scores = beforeSoftmax(unguarded.value_or(weights), key);
  std::vector<Read> products;
  if (scores)
    findProducts(*scores, kMaxSteps, products);
  // Any other product, such as that of queries and relative positions, is a bias.
  for (const Read &read : products)
    if (givesScores(read, mixing, index) && llvm::all_of(products, [&](const Read &other) {
          return other.value != read.value || other.index == read.index;
        }))
      return Attention{read.value.getDefiningOp<MatmulOp>(),
                       mixing,
                       scores->value,
                       unguarded.has_value(),
                       index,
                       scores->index,
                       read.index};
  return std::nullopt;
}

Index Attention::inKeys(const Index &index, const Dim &step) const {
  Index position = inScoring(index);
  position.resize(shapeOf(scoring->getOperand(1)).size() - 2);
  position.insert(position.end(), {step, index.back()});
  return position;
}

bool Attention::hasHeadsUpTo(int64_t size) const {
  return llvm::all_of(
      std::array{scoring->getOperand(0), mixing->getOperand(1)}, [&](mlir::Value x) {
        return shapeOf(x).back().isConstant() && shapeOf(x).back().constant() <= size;
      });
}

Index Attention::at(const Index &pattern, const Index &index) const {
  Index result;
  for (const Dim &position : pattern)
    result.push_back(position.substitute([&](const Dim::Atom &atom) -> std::optional<Dim> {
      for (auto [variable, value] : llvm::zip(weightsIndex, index))
        if (variable.asAtom() && variable.asAtom()->text == atom.text)
          return value;
      return std::nullopt;
    }));
  return result;
}

} // namespace opweave::weave
