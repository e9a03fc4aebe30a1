#include "Tables.h"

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

} // namespace

AdapterTable onnxReductions() {
  return {
      {"ArgMax", argReduction(Function::Max)},
      {"ArgMin", argReduction(Function::Min)},
      {"LogSoftmax", [](const Node &n) { return logSoftmax(n[0], softmaxAxes(n)); }},
      {"ReduceL1", reduction([](Tensor x, const Axes &axes) { return sum(abs(x), axes); })},
      {"ReduceL2", reduction(euclideanNorm)},
      {"ReduceMax", reduction(Function::Max)},
      {"ReduceMean", reduction(mean)},
      {"ReduceMin", reduction(Function::Min)},
      {"ReduceProd", reduction(Function::Mul)},
      {"ReduceSum", reduction(Function::Add)},
      {"ReduceSumSquare", reduction([](Tensor x, const Axes &axes) { return sum(x * x, axes); })},
      {"Softmax", [](const Node &n) { return softmax(n[0], softmaxAxes(n)); }},
  };
}

} // namespace opweave::ops
