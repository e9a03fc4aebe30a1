#include "Tables.h"
#include "opweave/Operators/Lookups.h"
#include "opweave/Operators/Norms.h"
#include "opweave/Operators/Scans.h"

namespace opweave::ops {
namespace {

using weave::Function;

Tensor keepingDims(const Node &n, Tensor result, const Axes &axes) {
  return n.flag("keepdims") ? result : squeeze(result, axes);
}

Adapter reduction(const std::function<Tensor(Tensor, const Axes &)> &meaning) {
  return [=](const Node &n) {
    Axes axes = attributeOrInput(n, "axes", 1);
    if (axes.empty() && !n.flag("noop_with_empty_axes"))
      axes = axesFrom(0, n[0].rank());
    return keepingDims(n, meaning(n[0], axes), axes);
  };
}

Adapter reduction(Function function) {
  return reduction([=](Tensor x, const Axes &axes) { return reduce(function, x, axes); });
}

Adapter argReduction(Function function) {
  return [=](const Node &n) {
    int64_t axis = n.integer("axis");
    return keepingDims(n, argExtreme(function, n[0], {axis}, n.flag("select_last_index")), {axis});
  };
}

Axes softmaxAxes(const Node &n) {
  int64_t axis = n[0].axis(n.integer("axis"));
  return n.version() < 13 ? axesFrom(axis, n[0].rank()) : Axes{axis};
}

Tensor hardmaxOf(const Node &n) {
  int64_t axis = n[0].axis(n.integer("axis"));
  return n.version() < 13 ? reshape(hardmax(flatten(n[0], axis), 1), n[0].shape())
                          : hardmax(n[0], axis);
}

Adapter inFloats(Tensor (*meaning)(Tensor, const Axes &)) {
  return reduction([=](Tensor x, const Axes &axes) {
    return cast(meaning(x.element().isFloat() ? x : cast(x, kFloat64), axes), x.element());
  });
}

Adapter running(Function function) {
  return [=](const Node &n) {
    return cumulative(function, n[0], onlyInteger(n, 1), n.flag("reverse"), n.flag("exclusive"));
  };
}

Results largest(const Node &n) {
  Dim count = n.has("k") ? n.integer("k") : onlySize(n, 1);
  n.graph().require(count, "k must not be negative");
  return topK(n[0], n.integer("axis"), count, !n.has("largest") || n.flag("largest"));
}

/// The inputs from the second on are the labels and a weight for each class.
Tensor likelihoodLoss(const Node &n, Tensor logits) {
  Shape shape = logits.shape();
  shape.erase(shape.begin() + logits.axis(1));
  Tensor labels = conform(cast(n[1], kInt64), shape), zero = logits.like(0);
  Tensor isIgnored = n.has("ignore_index")
                         ? equal(labels, labels.likeSize(n.integer("ignore_index")))
                         : broadcastTo(cast(zero, kBool), shape);
  labels = checkedPositions(where(isIgnored, labels.like(0), labels), logits.size(1));
  Tensor weights =
      n.hasInput(2) ? gatherAt(conform(n[2], {logits.size(1)}), labels, 0) : logits.like(1);
  Tensor picked = squeeze(gatherElements(logits, unsqueeze(labels, {1}), 1), {1});
  Tensor losses = where(isIgnored, zero, -picked * weights);
  auto total = [](Tensor x) { return reshape(sum(x, identityOrder(x.rank())), {}); };
  return std::array{
      losses, total(losses),
      total(losses) /
          total(where(isIgnored, zero, weights))}[n.choice("reduction", {"none", "sum", "mean"})];
}

Results crossEntropyLoss(const Node &n) {
  Tensor logits = logProbabilities(n[0], {1});
  return std::pair(likelihoodLoss(n, logits), logits);
}

} // namespace

AdapterTable onnxReductions() {
  return {
      {"ArgMax", argReduction(Function::Max)},
      {"ArgMin", argReduction(Function::Min)},
      {"CumProd", running(Function::Mul)},
      {"CumSum", running(Function::Add)},
      {"Hardmax", hardmaxOf},
      {"LogCumSumExp", [](const Node &n) { return logCumSumExp(n[0], n.integer("axis")); }},
      {"LogSoftmax", [](const Node &n) { return logProbabilities(n[0], softmaxAxes(n)); }},
      {"NegativeLogLikelihoodLoss", [](const Node &n) { return likelihoodLoss(n, n[0]); }},
      {"ReduceL1", reduction([](Tensor x, const Axes &axes) { return sum(abs(x), axes); })},
      {"ReduceL2", reduction(euclideanNorm)},
      {"ReduceLogSum", inFloats([](Tensor x, const Axes &axes) { return log(sum(x, axes)); })},
      {"ReduceLogSumExp", inFloats(logSumExp)},
      {"ReduceMax", reduction(Function::Max)},
      {"ReduceMean", reduction(mean)},
      {"ReduceMin", reduction(Function::Min)},
      {"ReduceProd", reduction(Function::Mul)},
      {"ReduceSum", reduction(Function::Add)},
      {"ReduceSumSquare", reduction([](Tensor x, const Axes &axes) { return sum(x * x, axes); })},
      {"Softmax", [](const Node &n) { return softmax(n[0], softmaxAxes(n)); }},
      {"SoftmaxCrossEntropyLoss", crossEntropyLoss},
      {"TopK", largest},
  };
}

} // namespace opweave::ops
