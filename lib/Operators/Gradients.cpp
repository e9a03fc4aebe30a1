// Reverse-mode differentiation, with one rule for each op of `weave`. Every operator that is built
// from those has its gradient through them.
#include "opweave/Dialect/Model.h"
#include "opweave/Operators/Native.h"
#include "opweave/Support/Encodings.h"
#include "opweave/Support/Error.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace opweave::ops {
namespace {

using namespace weave;

/// One op on the way back: `g` is the gradient of its result `y`, and `operand` is the one wanted.
struct Step {
  Tensor g, y;
  unsigned operand;

  Tensor input(unsigned position) const {
    return {y.graph(), y.value().getDefiningOp()->getOperand(position)};
  }
  Tensor x() const { return input(operand); }
  Tensor onlyWhere(Tensor condition) const { return where(condition, g, g.like(0)); }
};

Tensor zerosLike(Tensor x) { return broadcastTo(x.like(0), x.shape()); }

Optional rule(ElementwiseOp op, const Step &s) {
  Tensor g = s.g, y = s.y, a = s.input(0), b = s.input(op.getInputs().size() - 1);
  bool isFirst = s.operand == 0;
  switch (op.getFunction()) {
  case Function::Add:
    return g;
  case Function::Sub:
    return isFirst ? g : -g;
  case Function::Mul:
    return g * (isFirst ? b : a);
  case Function::Div:
    return isFirst ? g / b : -g * y / b;
  case Function::Rem:
    return isFirst ? g : g * (y - a) / b;
  // The second operand takes a tie, so a ReLU or a clip has no slope at its corner.
  case Function::Min:
    return s.onlyWhere(isFirst ? a < b : b <= a);
  case Function::Max:
    return s.onlyWhere(isFirst ? b < a : a <= b);
  case Function::Pow:
    return isFirst ? where(equal(b, 0), g.like(0), g * b * power(a, b - 1))
                   : where(equal(a, 0), g.like(0), g * y * log(a));
  case Function::Neg:
    return -g;
  case Function::Abs:
    return g * sign(a);
  case Function::Sqrt:
    return g * 0.5 / y;
  // A sigmoid or an ELU overflows here exactly where its result no longer depends on it.
  case Function::Exp:
    return where(equal(g, 0), g, g * y);
  case Function::Log:
    return g / a;
  case Function::Tanh:
    return g * (1 - y * y);
  case Function::Erf:
    return g * (2 * std::numbers::inv_sqrtpi) * exp(-a * a);
  case Function::Sin:
    return g * cos(a);
  case Function::Cos:
    return -g * sin(a);
  case Function::Atan:
    return g / (1 + a * a);
  case Function::Select:
    return s.onlyWhere(s.operand == 1 ? a : !a);
  case Function::Cast:
    return cast(g, a.element());
  default:
    return std::nullopt;
  }
}

Tensor rule(TransposeOp op, const Step &s) {
  return transpose(s.g, unpermute(identityOrder(s.g.rank()), op.getPermutation()));
}

Tensor rule(BroadcastOp, const Step &s) {
  Axes repeated;
  for (int64_t axis = 0; axis < s.g.rank(); ++axis)
    if (s.x().size(axis) == 1)
      repeated.push_back(axis);
  // This refuses, at run time, a symbolic size that turns out to be a broadcast 1.
  return conform(sum(s.g, repeated), s.x().shape());
}

Tensor rule(SliceOp op, const Step &s) {
  Tensor g = s.g;
  for (int64_t axis = 0; axis < g.rank(); ++axis) {
    int64_t step = op.getSteps()[axis];
    Dim first = op.getStarts()[axis] + (g.size(axis) - 1) * std::min<int64_t>(step, 0);
    if (step == 0)
      g = sum(g, {axis});
    else
      g = dilate(step < 0 ? flip(g, axis) : g, axis, std::abs(step));
    g = padAxis(g, axis, first, s.x().size(axis) - first - g.size(axis));
  }
  return g;
}

Tensor rule(PadOp op, const Step &s) {
  Tensor g = s.g;
  if (s.operand == 1) {
    Tensor isFill = pad(zerosLike(s.input(0)), op.getBefore(), op.getAfter(), g.like(1));
    return reshape(sum(s.onlyWhere(0 < isFill), axesFrom(0, g.rank())), {});
  }
  for (int64_t axis = 0; axis < g.rank(); ++axis)
    g = padAxis(g, axis, 0 - op.getBefore()[axis], 0 - op.getAfter()[axis]);
  return g;
}

Tensor rule(ConcatOp op, const Step &s) {
  auto axis = static_cast<int64_t>(op.getAxis());
  Dim start;
  for (unsigned i = 0; i < s.operand; ++i)
    start = start + s.input(i).size(axis);
  return take(s.g, axis, start, s.x().size(axis));
}

// Overlap and add, an axis at a time: tap j * stride + p of window q lands at (q + j) * stride + p.
Tensor rule(WindowOp op, const Step &s) {
  Tensor g = s.g;
  for (int64_t i = std::ssize(op.getSizes()) - 1; i >= 0; --i) {
    int64_t axis = s.x().rank() - std::ssize(op.getSizes()) + i, stride = op.getStrides()[i];
    Axes order = identityOrder(g.rank());
    std::rotate(order.begin() + axis + 1, order.end() - 1, order.end());
    g = dilate(transpose(g, order), axis + 1, op.getDilations()[i]);
    int64_t overlaps = ceilDiv(g.size(axis + 1), stride).constant();
    g = padAxis(g, axis + 1, 0, overlaps * stride - g.size(axis + 1));
    Optional total;
    for (int64_t j = 0; j < overlaps; ++j) {
      Tensor part = padAxis(take(g, axis + 1, j * stride, stride), axis, j, overlaps - 1 - j);
      total = total ? *total + part : part;
    }
    Shape merged = total->shape();
    merged[axis] = merged[axis] * stride;
    merged.erase(merged.begin() + axis + 1);
    g = padAxis(reshape(*total, merged), axis, 0, s.x().size(axis) - merged[axis]);
  }
  return g;
}

Tensor rule(GatherOp op, const Step &s) {
  return scatterAt(zerosLike(s.x()), s.input(1), s.g, static_cast<int64_t>(op.getAxis()), true);
}

Tensor rule(ScatterOp op, const Step &s) {
  Tensor positions = s.input(1), last = positions.likeSize(s.g.size(1) - 1);
  if (s.operand == 0)
    return op.getAdds() ? s.g : scatterAt(s.g, positions, zerosLike(s.input(2)), 1);
  Tensor isUsed = alongAxis((0 <= positions) & (positions <= last), 1, 3);
  return where(isUsed, gatherAt(s.g, clamp(positions, last.like(0), last), 1), s.g.like(0));
}

Tensor rule(ReduceOp op, const Step &s) {
  Tensor x = s.x(), counts = cast(x.like(1), kBool);
  Axes axes = op.getAxes();
  for (unsigned i = 0; i < op.getLimits().size(); ++i)
    counts = counts & (positionsAlong(x, axes[i]) < s.input(1 + i));
  if (op.getFunction() == Function::Add)
    return broadcastTo(op.getLimits().empty() ? s.g : s.onlyWhere(counts), x.shape());
  if (op.getFunction() == Function::Mul) {
    // The product of the others, without dividing by a zero.
    Tensor isZero = equal(x, 0), zeros = cast(isZero, x.element());
    Tensor factors = where(isZero, x.like(1), x);
    return s.onlyWhere(equal(sum(zeros, axes), zeros)) * reduce(Function::Mul, factors, axes) /
           factors;
  }
  // As in PyTorch and DirectML: a pool picks its first extreme, and other ties share.
  if (op.getInput().getDefiningOp<WindowOp>())
    return s.onlyWhere(equal(cast(positionsWithin(x, axes), kInt32),
                             cast(argExtreme(op.getFunction(), x, axes, false), kInt32)));
  Tensor isExtreme = equal(x, s.y) & counts;
  return where(isExtreme, s.g / sum(cast(isExtreme, x.element()), axes), x.like(0));
}

Tensor rule(ScanOp op, const Step &s) {
  auto backward = [&](Tensor x) {
    return cumulative(Function::Add, x, 1, !op.getReverse(), op.getExclusive());
  };
  if (op.getFunction() == Function::Add)
    return backward(s.g);
  if (op.getFunction() != Function::Mul)
    fail("a running minimum or maximum has no gradient");
  // Only a line's first zero has a gradient, which is that of the line with a one in its place.
  Tensor x = s.x(), isZero = equal(x, 0);
  Tensor isFirstZero =
      isZero & equal(cumulative(Function::Add, cast(isZero, kInt32), 1, op.getReverse(), true), 0);
  Tensor without = cumulative(Function::Mul, where(isFirstZero, x.like(1), x), 1, op.getReverse(),
                              op.getExclusive());
  return where(isFirstZero, backward(s.g * without),
               backward(s.g * s.y) / where(isZero, x.like(1), x));
}

Tensor rule(MatmulOp, const Step &s) {
  Tensor weights = s.input(1);
  // All row axes as one.
  auto matrices = [&](Tensor x) {
    Shape shape(x.shape().begin(), x.shape().begin() + weights.rank() - 2);
    std::span<const Dim> rows = std::span(x.shape()).subspan(shape.size());
    shape.insert(shape.end(), {product(rows.first(rows.size() - 1)), rows.back()});
    return reshape(x, shape);
  };
  if (s.operand == 0)
    return reshape(matmul(matrices(s.g), transposeMatrices(weights)), s.x().shape());
  return matmul(transposeMatrices(matrices(s.input(0))), matrices(s.g));
}

Tensor rule(ConvOp op, const Step &s) {
  Tensor x = s.input(0), weights = s.input(1);
  std::span<const Dim> filter = weights.shape(), sizes = std::span(x.shape()).subspan(2);
  Window window{evaluate(filter.subspan(3), {}), op.getStrides(), op.getDilations(), op.getBefore(),
                op.getAfter()};
  if (s.operand == 0) {
    Shape merged(filter.begin() + 1, filter.end());
    merged[0] = filter[0] * filter[1];
    return convTransposed(s.g, reshape(weights, merged), filter[0].constant(), window,
                          {sizes.begin(), sizes.end()});
  }
  // For each group, [taps of each input, pixels] x [pixels, outputs].
  Dim batch = x.size(0), pixels = product(std::span(s.g.shape()).subspan(2)),
      taps = product(filter.subspan(3));
  Tensor seen =
      reshape(windowsOf(x, window, x.like(0)), {batch, filter[0], filter[2], pixels, taps});
  seen = reshape(transpose(seen, {1, 2, 4, 0, 3}), {filter[0], filter[2] * taps, batch * pixels});
  Tensor g = transpose(reshape(s.g, {batch, filter[0], filter[1], pixels}), {1, 0, 3, 2});
  Tensor sums = matmul(materialize(seen), reshape(g, {filter[0], batch * pixels, filter[1]}));
  return reshape(transpose(sums, {0, 2, 1}), weights.shape());
}

Optional backward(mlir::Operation *op, const Step &step) {
  return llvm::TypeSwitch<mlir::Operation *, Optional>(op)
      .Case<ReshapeOp, ReorderOp>([&](auto) { return reshape(step.g, step.x().shape()); })
      .Case<ElementwiseOp, TransposeOp, BroadcastOp, SliceOp, PadOp, ConcatOp, WindowOp, GatherOp,
            ScatterOp, ReduceOp, ScanOp, MatmulOp, ConvOp>(
          [&](auto typed) { return rule(typed, step); })
      .Default([](mlir::Operation *other) -> Optional {
        fail("{} has no gradient", other->getName().getStringRef().str());
      });
}

/// Its operands, and what its regions read from its own block.
llvm::SetVector<mlir::Value> valuesReadBy(mlir::Operation *op) {
  llvm::SetVector<mlir::Value> values;
  op->walk([&](mlir::Operation *user) {
    for (mlir::Value operand : user->getOperands())
      if (operand.getParentBlock() == op->getBlock())
        values.insert(operand);
  });
  return values;
}

/// The ops between `variables` and `outputs` that give floats, in order. Integers count only if
/// the outputs are integers too, as when a slice is run backward.
std::vector<mlir::Operation *> opsBetween(std::span<const Tensor> outputs,
                                          llvm::DenseSet<mlir::Value> &active) {
  llvm::SetVector<mlir::Operation *> reached;
  auto reach = [&](mlir::Value value) {
    ElementType type = typeOf(value).getElement();
    if (value.getDefiningOp() && !active.contains(value) &&
        (isReal(type) || type == outputs[0].element()))
      reached.insert(value.getDefiningOp());
  };
  for (Tensor output : outputs)
    reach(output.value());
  for (size_t next = 0; next < reached.size(); ++next)
    llvm::for_each(valuesReadBy(reached[next]), reach);
  std::vector<mlir::Operation *> ops(reached.begin(), reached.end()), between;
  llvm::sort(ops, [](mlir::Operation *a, mlir::Operation *b) { return a->isBeforeInBlock(b); });
  for (mlir::Operation *op : ops)
    if (llvm::any_of(valuesReadBy(op), [&](mlir::Value v) { return active.contains(v); })) {
      if (op->getNumRegions() > 0)
        fail("{}: a branch or a loop that is decided at run time has no gradient; fix the model's "
             "sizes with --shape",
             describeNodes(op->getLoc()));
      active.insert_range(op->getResults());
      between.push_back(op);
    }
  return between;
}

} // namespace

std::vector<Tensor> gradients(std::span<const Tensor> outputs, std::span<const Tensor> seeds,
                              std::span<const Tensor> variables) {
  llvm::DenseSet<mlir::Value> active;
  for (Tensor variable : variables)
    active.insert(variable.value());
  std::vector<mlir::Operation *> ops = opsBetween(outputs, active);

  llvm::DenseMap<mlir::Value, Optional> totals;
  auto add = [&](mlir::Value value, Tensor gradient) {
    Optional &total = totals[value];
    gradient = conform(gradient, shapeOf(value));
    ElementType type = gradient.element(), wide = arithmeticType(type);
    total = total ? cast(cast(*total, wide) + cast(gradient, wide), type) : gradient;
  };
  auto addNative = [&](NativeOp call) {
    if (llvm::none_of(call.getResults(), [&](mlir::Value each) { return totals.contains(each); }))
      return;
    std::vector<Tensor> given;
    for (mlir::Value result : call.getResults())
      given.push_back(totals.lookup(result).value_or(zerosLike({seeds[0].graph(), result})));
    for (auto [input, gradient] : llvm::zip(call.getInputs(), nativeGradients(call, given)))
      add(input, gradient);
  };
  for (auto [output, seed] : llvm::zip(outputs, seeds))
    add(output.value(), seed);
  for (mlir::Operation *op : llvm::reverse(ops)) {
    if (auto call = llvm::dyn_cast<NativeOp>(op)) {
      addNative(call);
      continue;
    }
    Optional g = totals.lookup(op->getResult(0));
    for (mlir::OpOperand &operand : op->getOpOperands())
      if (g && active.contains(operand.get()))
        if (Optional part =
                backward(op, {*g, {g->graph(), op->getResult(0)}, operand.getOperandNumber()}))
          add(operand.get(), *part);
  }
  std::vector<Tensor> results;
  for (Tensor variable : variables)
    results.push_back(totals.lookup(variable.value()).value_or(zerosLike(variable)));
  return results;
}

} // namespace opweave::ops
