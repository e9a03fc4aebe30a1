// Makes contractions of dequantized bytes multiply the bytes themselves:
//   sum (x - a) s * (w - b) t  ->  (sum x w - a sum w - b sum x + n a b) * s t
// Dot-product instructions take signed weights, and inputs of one sign, so the bytes and their zero
// points are shifted to those types first. A target without them multiplies centered int16s.
//
// A convolution with few channels in a group fills no word. It multiplies centered floats, which is
// as fast, and exact while the sums stay below 2^24.
#include "ChannelSteps.h"
#include "ShiftedBytes.h"
#include "StoredForms.h"
#include "Utilities.h"
#include "Widening.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Conversions.h"
#include "opweave/Operators/Library.h"
#include "opweave/Transforms/NarrowProducts.h"

#include <cmath>

namespace opweave {
namespace {

using namespace weave;
using mlir::Value;
using ops::Optional;
using ops::Tensor;

constexpr int64_t kLargestProduct = int64_t{255} * 255;

bool isZero(Value value) {
  std::optional<HostTensor> constant = value ? evaluateConstant(value) : std::nullopt;
  return !value ||
         (constant && llvm::all_of(constant->values<int64_t>(), [](int64_t x) { return x == 0; }));
}

bool isQuantizedAgain(Value value) {
  while (!Quantized::of(value) && value.hasOneUse() &&
         llvm::isa<ElementwiseOp>(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  return Quantized::of(value).has_value();
}

class Rewriter {
public:
  Rewriter(mlir::Operation *op, const Dequantized &input, const Dequantized &weights,
           ShiftedBytes &shifted)
      : op(op), conv(llvm::dyn_cast<ConvOp>(op)), x(input), w(weights), shifted(shifted),
        builder(op), graph(builder, op->getLoc()), result(shapeOf(op->getResult(0))),
        filter(shapeOf(w.stored)),
        depthAxes(conv ? ops::axesFrom(2, std::ssize(filter)) : ops::Axes{std::ssize(filter) - 2}),
        depth(product(permute(filter, depthAxes))) {}

  void rewrite(ElementType input) {
    // Float sums could not wrap. An attention whose scores stay floats is better as one kernel.
    if (x.scale && (!isPerRow(x.scale) || !isPerColumn(w.scale) || !sumsStayBelow(1L << 31) ||
                    !(isConstantTensor(w.stored) || isQuantizedAgain(op->getResult(0)))))
      return;
    bool isThin = conv && filter[0] != 1 && filter[2].constant() < 4;
    if (isThin && !sumsStayBelow(1 << 24))
      return;
    Tensor sums = isThin                                                        ? inFloats()
                  : input.bytes == 1 && isPerRow(x.zero) && isPerColumn(w.zero) ? inBytes(input)
                                                                                : inHalfWords();
    if (x.scale)
      return scale(sums);
    bool isSmall = isThin && sumsStayBelow(1 << 22);
    op->getResult(0).replaceAllUsesWith(
        (isSmall ? ops::nearestInteger(sums) : ops::cast(sums, kInt32)).value());
  }

private:
  Tensor tensor(Value value) { return {graph, value}; }
  bool sumsStayBelow(int64_t limit) const { return boundsOf(depth).high < limit / kLargestProduct; }

  static bool isConstantTensor(Value value) {
    mlir::Operation *source = value.getDefiningOp();
    return source && isStatic(source) && llvm::all_of(source->getOperands(), isConstantTensor);
  }

  static bool isScalar(Value value) { return !value || product(shapeOf(value)) == 1; }
  bool isPerRow(Value value) const {
    return isScalar(value) || (!conv && shapeOf(value).back() == 1);
  }
  bool isPerColumn(Value value) const {
    return isScalar(value) || product(permute(shapeOf(value), depthAxes)) == 1;
  }

  /// A parameter of either operand, ready to broadcast against that.
  Tensor parameter(Value value) {
    if (!value)
      return graph.constant(HostTensor::scalar(kInt32, 0));
    return isScalar(value) ? ops::reshape(tensor(value), {}) : tensor(value);
  }

  /// From the axes of the weights, with a depth of 1, to those of the result.
  Tensor perColumn(Tensor values) {
    if (values.rank() == 0)
      return values;
    Shape shape = values.shape();
    if (!conv) {
      shape.insert(shape.end() - 1, result.size() - shape.size(), 1);
      return ops::reshape(values, shape);
    }
    std::copy_n(filter.begin(), 2, shape.begin());
    return ops::alongAxis(ops::reshape(ops::broadcastTo(values, shape), {result[1]}), 1,
                          std::ssize(result));
  }

  Tensor centered(const Dequantized &form, ElementType type) {
    Tensor wide = ops::cast(tensor(form.stored), kInt32);
    return ops::cast(form.zero ? wide - parameter(form.zero) : wide, type);
  }

  Tensor inFloats() {
    Value input = centered(x, kFloat32).value(), weights = centered(w, kFloat32).value();
    Value sums = cloneOn(op, {input, weights}, builder);
    sums.getDefiningOp()->setAttr(kExactSums, builder.getUnitAttr());
    return tensor(sums);
  }

  Tensor inHalfWords() {
    std::optional<double> zero = scalarOf(x.zero);
    Tensor input = zero ? tensor(shifted.get(x.stored, kInt16, -static_cast<int64_t>(*zero)))
                        : centered(x, kInt16);
    bool keepsBytes = typeOf(w.stored).getElement() == kInt8 && isZero(w.zero);
    return widening(op, input, keepsBytes ? tensor(w.stored) : centered(w, kInt16));
  }

  /// The bytes and their zero point.
  std::pair<Tensor, Tensor> as(ElementType type, const Dequantized &form) {
    double offset = ops::rangeOf(type).first - ops::rangeOf(typeOf(form.stored).getElement()).first;
    return {tensor(shifted.get(form.stored, type, static_cast<int64_t>(offset))),
            parameter(form.zero) + offset};
  }

  Tensor inBytes(ElementType type) {
    auto [input, inputZero] = as(type, x);
    auto [weights, weightsZero] = as(kInt8, w);
    std::optional<double> fill = scalarOf(inputZero.value());
    if (conv && !fill) {
      input = ops::padSpatial(input, conv.getBefore(), conv.getAfter(), ops::cast(inputZero, type));
      conv.setBefore(Shape(conv.getBefore().size()));
      conv.setAfter(conv.getBefore());
    }
    auto multiply = [&](Tensor factors) {
      Tensor sums = widening(op, input, factors);
      if (conv)
        sums.value().getDefiningOp<ConvOp>().setFill(static_cast<int64_t>(fill.value_or(0)));
      return sums;
    };
    Tensor sums = multiply(weights);
    if (!isZero(weightsZero.value()))
      sums = sums - perColumn(weightsZero) * inEachColumn(multiply(onesLike(weights)));
    if (fill == 0)
      return sums;
    Tensor columnSums = sumColumns(weights, type);
    correction = inputZero * perColumn(weightsZero * weightsZero.likeSize(depth) - columnSums);
    return x.scale ? sums : sums + *correction;
  }

  /// At run time, a row of ones is the fastest way: the weights are packed for that already.
  Tensor sumColumns(Tensor weights, ElementType input) {
    if (conv || isConstantTensor(w.stored))
      return ops::sum(ops::cast(weights, kInt32), depthAxes);
    Shape row = filter;
    row.back() = depth;
    row.end()[-2] = 1;
    return widening(op, ops::broadcastTo(graph.constant(HostTensor::scalar(input, 1)), row),
                    weights);
  }

  /// One column of ones, whose product is the sum of the input.
  Tensor onesLike(Tensor weights) {
    Shape shape = filter;
    (conv ? shape[1] : shape.back()) = 1;
    if (!isConstant(shape))
      return ops::broadcastTo(weights.like(1), shape);
    std::vector<int64_t> sizes = evaluate(shape, {});
    return graph.constant(
        HostTensor::of(kInt8, sizes, std::vector<int64_t>(product(shape).constant(), 1)));
  }

  Tensor inEachColumn(Tensor ofGroups) {
    if (!conv || filter[0] == 1)
      return ofGroups;
    Tensor apart = ops::unsqueeze(ofGroups, {2});
    Shape shape = apart.shape();
    shape[2] = filter[1];
    return ops::reshape(ops::broadcastTo(apart, shape), result);
  }

  /// A bias that is a whole number of steps joins the sums, and later factors join the scale. That
  /// spares work, and rounds as the operators on integers do.
  void scale(Tensor sums) {
    Tensor factor = parameter(x.scale) * perColumn(parameter(w.scale));
    Value last = op->getResult(0);
    int64_t axis = channelAxisOf(op);
    std::vector<std::pair<Function, Tensor>> rest;
    bool isScaled = false;
    while (std::optional<ChannelStep> step = nextChannelStep(last, axis)) {
      builder.setInsertionPoint(step->op);
      Function function = step->op.getFunction();
      Tensor operand = tensor(step->perChannel);
      if (function == Function::Add && !isScaled && rest.empty() && isWhole(operand / factor)) {
        Tensor bias = ops::cast(ops::roundToEven(operand / factor), kInt32);
        correction = correction ? *correction + bias : bias;
      } else if (!step->scales()) {
        rest.emplace_back(function, operand);
      } else if (isPositive(operand)) {
        factor = ops::elementwise(function, {factor, operand});
        for (Tensor &earlier : llvm::make_second_range(rest))
          earlier = ops::elementwise(function, {earlier, operand});
        isScaled = true;
      } else {
        break;
      }
      last = step->op;
    }
    builder.setInsertionPointAfterValue(last);
    if (correction)
      sums = sums + ops::cast(*correction, sums.element());
    Tensor real = ops::cast(sums, kFloat32) * factor;
    for (auto [function, operand] : rest)
      real = ops::elementwise(function, {real, operand});
    last.replaceAllUsesWith(real.value());
  }

  static bool holdsFor(Tensor constant, llvm::function_ref<bool(double)> test) {
    std::optional<HostTensor> values = evaluateConstant(beforeBroadcast(constant.value()));
    return values && llvm::all_of(values->values<double>(), test);
  }
  static bool isPositive(Tensor constant) {
    return holdsFor(constant, [](double value) { return value > 0; });
  }
  /// To within the rounding of float32, and small enough that the sums cannot wrap with it.
  bool isWhole(Tensor steps) const {
    double room = 0x1p31 - static_cast<double>(boundsOf(depth).high * kLargestProduct);
    return holdsFor(steps, [&](double value) {
      return std::abs(value) < room &&
             std::abs(value - std::round(value)) <= 0x1p-21 * std::abs(value);
    });
  }

  mlir::Operation *op;
  ConvOp conv;
  Dequantized x, w;
  ShiftedBytes &shifted;
  mlir::OpBuilder builder;
  ops::Graph graph;
  Shape result, filter;
  ops::Axes depthAxes;
  Dim depth;
  /// What the sums still lack, as int32.
  Optional correction;
};

} // namespace

void makeIntegerProducts(mlir::func::FuncOp graph, ElementType input) {
  llvm::DenseMap<Value, Dequantized> forms = findStoredForms(graph);
  ShiftedBytes shifted;
  for (mlir::Operation *op : snapshot(graph))
    if (op->hasTrait<Contraction>() && forms.contains(op->getOperand(0)) &&
        forms.contains(op->getOperand(1)))
      Rewriter(op, forms.at(op->getOperand(0)), forms.at(op->getOperand(1)), shifted)
          .rewrite(input);
  shifted.redirectOtherReaders();
  eraseUnused(graph);
}

} // namespace opweave
