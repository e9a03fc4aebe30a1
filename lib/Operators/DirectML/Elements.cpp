// Elementwise operators with a mode, generators, reductions and the optimizer.
#include "../Meanings.h"
#include "Tables.h"

namespace opweave::ops {
namespace {

using weave::Function;

Tensor round(const Node &n) {
  if (n.is("RoundingMode", "HALVES_TO_NEAREST_EVEN"))
    return roundToEven(n[0]);
  return n.is("RoundingMode", "TOWARD_ZERO") ? truncate(n[0]) : roundAwayFromZero(n[0]);
}

/// A scalar union's value, in the type that the output is computed in.
Tensor fillValue(const Node &n, const char *name) {
  ElementType type = n.declared().getElement();
  Tensor value = scalarOf(n.graph(), n.get<mlir::Attribute>(name), type);
  return type == kFloat16 ? cast(value, kFloat32) : value;
}

Tensor fillSequence(const Node &n) {
  const Shape &shape = n.declared().getShape();
  Tensor start = fillValue(n, "ValueStart"), steps = n.graph().iota(product(shape));
  return reshape(start + cast(steps, start.element()) * fillValue(n, "ValueDelta"), shape);
}

Tensor diagonal(const Node &n) {
  Tensor zeros = broadcastTo(n.graph().constant(HostTensor(n.declared().getElement(), {})),
                             n.declared().getShape());
  Tensor columns = positionsAlong(zeros, -1);
  return where(equal(positionsAlong(zeros, -2) + columns.likeSize(n.integer("Offset")), columns),
               zeros.like(n.real("Value")), zeros);
}

Tensor reduceAxes(const Node &n) {
  using Meaning = Tensor (*)(Tensor, const Axes &);
  static const std::map<std::string, Meaning> kMeanings{
      {"ARGMAX", [](Tensor x, const Axes &a) { return argExtreme(Function::Max, x, a, false); }},
      {"ARGMIN", [](Tensor x, const Axes &a) { return argExtreme(Function::Min, x, a, false); }},
      {"AVERAGE", mean},
      {"L1", [](Tensor x, const Axes &a) { return sum(abs(x), a); }},
      {"L2", euclideanNorm},
      {"LOG_SUM", [](Tensor x, const Axes &a) { return log(sum(x, a)); }},
      {"LOG_SUM_EXP", logSumExp},
      {"MAX", [](Tensor x, const Axes &a) { return reduce(Function::Max, x, a); }},
      {"MIN", [](Tensor x, const Axes &a) { return reduce(Function::Min, x, a); }},
      {"MULTIPLY", [](Tensor x, const Axes &a) { return reduce(Function::Mul, x, a); }},
      {"SUM", sum},
      {"SUM_SQUARE", [](Tensor x, const Axes &a) { return sum(x * x, a); }}};
  return kMeanings.at(n.get<weave::CaseAttr>("Function").getName().str())(n[0],
                                                                          n.integers("Axes", {}));
}

bool isDecreasing(const Node &n) { return n.is("AxisDirection", "DECREASING"); }

Adapter argReduction(Function function) {
  return [=](const Node &n) {
    return argExtreme(function, n[0], n.integers("Axes", {}), isDecreasing(n));
  };
}

Adapter running(Function function, const char *exclusive) {
  return [=](const Node &n) {
    return cumulative(function, n[0], n.integer("Axis"), isDecreasing(n), n.flag(exclusive));
  };
}

Results largest(const Node &n) {
  return topK(n[0], n.integer("Axis"), n.integer("K"), !n.has("AxisDirection") || isDecreasing(n));
}

Results nonZero(const Node &n) {
  bool isDeclared = n.results.size() > 1 && n.results[1];
  Dim rank = isDeclared ? n.declared(1).getShape().back() : n[0].rank();
  return nonZeroCoordinates(withRank(n[0], rank.constant()));
}

Results adam(const Node &n) {
  Tensor gradient = n[3], step = reshape(cast(n[4], kFloat64), {});
  double beta1 = n.real("Beta1"), beta2 = n.real("Beta2");
  Tensor first = beta1 * n[1] + (1 - beta1) * gradient;
  Tensor second = beta2 * n[2] + (1 - beta2) * gradient * gradient;
  Tensor rate = n.real("LearningRate") * sqrt(1 - power(step.like(beta2), step)) /
                (1 - power(step.like(beta1), step));
  // Computed once, rather than in each task of the kernel.
  rate = materialize(cast(rate, gradient.element()));
  return std::vector{n[0] - rate * first / (sqrt(second) + n.real("Epsilon")), first, second};
}

Adapter pointwiseGradient(const std::function<Tensor(const Node &, Tensor)> &forward) {
  return [=](const Node &n) {
    // Integers take the same path as floats that are equal where they are.
    auto real = [](Tensor x) { return x.element().isFloat() ? x : cast(x, kFloat64); };
    Tensor x = real(n[0]);
    auto slope = [&](Tensor seed) {
      return backwardOf({x}, seed, [&](std::span<const Tensor> v) { return forward(n, v[0]); })[0];
    };
    if (n[1].element() == x.element())
      return slope(n[1]);
    return where(0 < slope(broadcastTo(x.like(1), x.shape())), n[1], n[1].like(0));
  };
}

} // namespace

AdapterTable dmlElements() {
  return {
      {"ACTIVATION_HARDMAX", [](const Node &n) { return hardmax(n[0], -1); }},
      {"ACTIVATION_LOG_SOFTMAX", [](const Node &n) { return logSoftmax(n[0], {-1}); }},
      {"ACTIVATION_RELU_GRAD", pointwiseGradient([](const Node &, Tensor x) { return relu(x); })},
      {"ACTIVATION_SOFTMAX", [](const Node &n) { return softmax(n[0], {-1}); }},
      {"ADAM_OPTIMIZER", adam},
      {"ARGMAX", argReduction(Function::Max)},
      {"ARGMIN", argReduction(Function::Min)},
      {"CAST", [](const Node &n) { return cast(n[0], n.declared().getElement()); }},
      {"CUMULATIVE_PRODUCT", running(Function::Mul, "HasExclusiveProduct")},
      {"CUMULATIVE_SUMMATION", running(Function::Add, "HasExclusiveSum")},
      {"DIAGONAL_MATRIX", diagonal},
      {"ELEMENT_WISE_CLIP_GRAD", pointwiseGradient([](const Node &n, Tensor x) {
         return clamp(x, x.like(n.real("Min")), x.like(n.real("Max")));
       })},
      {"ELEMENT_WISE_IS_INFINITY",
       [](const Node &n) {
         return isInfinite(n[0], !n.is("InfinityMode", "NEGATIVE"),
                           !n.is("InfinityMode", "POSITIVE"));
       }},
      {"ELEMENT_WISE_ROUND", round},
      {"FILL_VALUE_CONSTANT",
       [](const Node &n) { return broadcastTo(fillValue(n, "Value"), n.declared().getShape()); }},
      {"FILL_VALUE_SEQUENCE", fillSequence},
      {"NONZERO_COORDINATES", nonZero},
      {"RANDOM_GENERATOR", [](const Node &n) { return philox(n[0], n.declared().getShape()); }},
      {"REDUCE", reduceAxes},
      {"TOP_K", largest},
      {"TOP_K1", largest},
      {"VALUE_SCALE_2D",
       [](const Node &n) {
         Tensor bias = n.graph().vector(n[0].element(), n.reals("Bias"));
         return n[0] * n.real("Scale") + alongAxis(bias, 1, n[0].rank());
       }},
  };
}

} // namespace opweave::ops
