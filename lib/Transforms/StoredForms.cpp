//   move(dequantize(x))      ->  dequantize(move(x))
//   quantize(dequantize(x))  ->  x
//   (x * s + y * t) / u      ->  x * (s / u) + y * (t / u), for dequantized x and y
#include "StoredForms.h"

#include "Utilities.h"
#include "opweave/Operators/Library.h"

#include <cmath>

namespace opweave {
namespace {

using namespace weave;
using mlir::Value;
using ops::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Whether the scale keeps values apart and in order, with none vanishing or overflowing.
bool isOrdinary(Value scale) {
  double number = scalarOf(scale).value_or(0);
  return number > 1e-15 && number < 1e15;
}

class Finder {
public:
  explicit Finder(mlir::func::FuncOp graph) : builder(graph.getContext()) {}

  void visit(mlir::Operation *op) {
    builder.setInsertionPoint(op);
    ops::Graph graph(builder, op->getLoc());
    Value result = op->getResult(0);
    if (Value same = quantizedBefore(result))
      return result.replaceAllUsesWith(same);
    if (std::optional<Tensor> sum = withoutDivision(result, graph))
      return result.replaceAllUsesWith(sum->value());
    std::optional<Dequantized> plain = Dequantized::of(result);
    std::optional<Dequantized> form = plain ? plain : moved(op, graph);
    if (!plain && form && !isView(op)) {
      result = rebuilt(*form, graph);
      op->getResult(0).replaceAllUsesWith(result);
    }
    if (form)
      forms[result] = *form;
  }

  llvm::DenseMap<Value, Dequantized> forms;

private:
  std::optional<Dequantized> find(Value value) const {
    auto found = forms.find(value);
    return found == forms.end() ? std::nullopt : std::optional(found->second);
  }

  static Value rebuilt(const Dequantized &form, ops::Graph &graph) {
    Tensor x = ops::cast({graph, form.stored}, kInt32);
    auto scalar = [&](Value value) { return ops::reshape({graph, value}, {}); };
    x = form.zero ? x - scalar(form.zero) : x;
    return (form.scale ? ops::cast(x, kFloat32) * scalar(form.scale) : x).value();
  }

  Value quantizedBefore(Value value) const {
    std::optional<Quantized> quantized = Quantized::of(value);
    ElementwiseOp divide = quantized ? applying(Function::Div, quantized->steps) : nullptr;
    std::optional<Dequantized> form = divide ? find(divide.getInputs()[0]) : std::nullopt;
    bool isSame = form && form->stored.getType() == value.getType() && isOrdinary(form->scale) &&
                  scalarOf(form->zero) == quantized->zero &&
                  scalarOf(form->scale) == scalarOf(divide.getInputs()[1]);
    return isSame ? form->stored : nullptr;
  }

  std::optional<Tensor> withoutDivision(Value value, ops::Graph &graph) const {
    ElementwiseOp divide = applying(Function::Div, value);
    if (!divide)
      return std::nullopt;
    ElementwiseOp relu = applying(Function::Max, divide.getInputs()[0]);
    ElementwiseOp add = applying(Function::Add, (relu ? relu : divide).getInputs()[0]);
    if (!add ||
        !llvm::all_of(add.getInputs(),
                      [&](Value term) {
                        return forms.contains(term) && forms.at(term).isPerTensor() &&
                               isOrdinary(forms.at(term).scale);
                      }) ||
        !isOrdinary(divide.getInputs()[1]) || (relu && scalarOf(relu.getInputs()[1]) != 0))
      return std::nullopt;
    auto divided = [&](Value term) {
      Dequantized form = forms.at(term);
      form.scale = (Tensor(graph, form.scale) / *scalarOf(divide.getInputs()[1])).value();
      return Tensor(graph, rebuilt(form, graph));
    };
    Tensor first = divided(add.getInputs()[0]), sum = first + divided(add.getInputs()[1]);
    return relu ? ops::relu(sum) : sum;
  }

  std::optional<Dequantized> moved(mlir::Operation *op, ops::Graph &graph) {
    if (auto reduce = llvm::dyn_cast<ReduceOp>(op))
      return reduce.getFunction() == Function::Max && reduce.getLimits().empty()
                 ? largestOf(reduce, graph)
                 : std::nullopt;
    std::optional<Dequantized> form = op->hasTrait<Movement>() || llvm::isa<GatherOp>(op)
                                          ? find(op->getOperand(0))
                                          : std::nullopt;
    if (!form || llvm::isa<ReorderOp>(op) ||
        (!form->isPerTensor() && !llvm::isa<ReshapeOp, TransposeOp>(op)))
      return std::nullopt;
    llvm::SmallVector<Value> operands(op->getOperands());
    operands[0] = form->stored;
    if (auto pad = llvm::dyn_cast<PadOp>(op)) {
      std::optional<double> zero = scalarOf(form->zero);
      if (scalarOf(pad.getFill()) != 0 || !zero || !isOrdinary(form->scale))
        return std::nullopt;
      operands[1] = Tensor(graph, form->stored).like(*zero).value();
    }
    for (size_t i = 1; llvm::isa<ConcatOp>(op) && i < operands.size(); ++i) {
      std::optional<Dequantized> piece = find(operands[i]);
      if (!piece || !piece->isLike(*form))
        return std::nullopt;
      operands[i] = piece->stored;
    }
    for (Value *parameter : {&form->zero, &form->scale})
      if (*parameter && product(shapeOf(*parameter)) != 1) {
        Value whole = ops::broadcastTo({graph, *parameter}, shapeOf(form->stored)).value();
        *parameter = beforeBroadcast(simplified(cloneOn(op, whole, builder)));
      }
    form->stored = cloneOn(op, operands, builder);
    return form;
  }

  /// A pool is padded with -inf, for which the lowest byte can stand if no window is all padding.
  std::optional<Dequantized> largestOf(ReduceOp reduce, ops::Graph &graph) {
    std::vector<mlir::Operation *> steps{reduce};
    Value source = reduce.getInput();
    if (auto window = source.getDefiningOp<WindowOp>(); window && !forms.contains(source)) {
      steps.push_back(window);
      Shape margins(2 * typeOf(window.getInput()).getRank());
      for (source = window.getInput(); auto pad = source.getDefiningOp<PadOp>();
           source = pad.getInput()) {
        if (scalarOf(pad.getFill()) != -kInfinity)
          break;
        steps.push_back(pad);
        for (auto [margin, amount] :
             llvm::zip(margins, llvm::concat<const Dim>(pad.getBefore(), pad.getAfter())))
          margin = margin + max(amount, 0);
      }
      if (!reachesInput(window, margins) ||
          std::ssize(reduce.getAxes()) != std::ssize(window.getSizes()) ||
          *llvm::min_element(reduce.getAxes()) != typeOf(source).getRank())
        return std::nullopt;
    }
    std::optional<Dequantized> form = find(source);
    if (!form || !form->isPerTensor() || !isOrdinary(form->scale) ||
        llvm::any_of(shapeOf(source), [](const Dim &size) { return size == 0; }))
      return std::nullopt;
    for (mlir::Operation *step : llvm::reverse(steps)) {
      llvm::SmallVector<Value> operands{form->stored};
      if (llvm::isa<PadOp>(step))
        operands.push_back(Tensor(graph, form->stored).like(-kInfinity).value());
      form->stored = cloneOn(step, operands, builder);
    }
    return form;
  }

  /// `margins` are before each axis, and then after each.
  static bool reachesInput(WindowOp window, const Shape &margins) {
    int64_t rank = std::ssize(margins) / 2, first = rank - std::ssize(window.getSizes());
    return llvm::all_of(llvm::seq(2 * rank), [&](int64_t i) {
      int64_t axis = i % rank - first;
      return margins[i] == 0 || (axis >= 0 && window.getDilations()[axis] == 1 &&
                                 isNonNegative(window.getSizes()[axis] - 1 - margins[i]));
    });
  }

  mlir::OpBuilder builder;
};

} // namespace

Value cloneOn(mlir::Operation *op, mlir::ValueRange operands, mlir::OpBuilder &builder) {
  mlir::Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  Value result = copy->getResult(0);
  result.setType(
      TensorType::of(op->getContext(), shapeOf(result), typeOf(operands[0]).getElement()));
  return result;
}

llvm::DenseMap<Value, Dequantized> findStoredForms(mlir::func::FuncOp graph) {
  Finder finder(graph);
  for (mlir::Operation *op : snapshot(graph))
    if (llvm::isa<TensorOp>(op))
      finder.visit(op);
  return std::move(finder.forms);
}

} // namespace opweave
