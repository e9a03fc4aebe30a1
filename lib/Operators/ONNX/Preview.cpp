// The operators of ONNX's preview domains: an attention that holds graphs, and optimizers' steps.
#include "Tables.h"
#include "opweave/Operators/Attention.h"
#include "opweave/Operators/Bodies.h"

namespace opweave::ops {
namespace {

Tensor flexAttention(const Node &n) {
  AttentionOptions options;
  if (n.has("scale"))
    options.scale = n.real("scale");
  ElementType stated =
      n.has("softmax_precision") ? onnxType(n, "softmax_precision") : n[0].element();
  auto modifier = [&](size_t position) -> Activation {
    if (!n.source || position >= n.source->getNumRegions())
      fail("only an ONNX file can give it graphs");
    return [&, position](Tensor x) {
      std::vector<Tensor> results =
          lowerBody(n.graph(), n.source->getRegion(position), std::array{cast(x, stated)});
      if (results.size() != 1 || !llvm::isa<weave::TensorType>(results[0].value().getType()))
        fail("each of its graphs must have one output, a tensor");
      return conform(cast(results[0], x.element()), x.shape());
    };
  };
  // The graphs are in the order of their names.
  if (n.has("prob_mod"))
    options.changeWeights = modifier(0);
  if (n.has("score_mod"))
    options.changeScores = modifier(n.has("prob_mod"));
  return attention(n[0], n[1], n[2], options).values;
}

/// One tensor's part in a step.
struct Step {
  Tensor rate, count, value, gradient;
  std::vector<Tensor> states;
};

/// The inputs are the rate, the count of steps, all values, all gradients, and then all of each
/// state. `update` returns a value and its states, and the outputs are ordered like the inputs.
Adapter optimizer(size_t stateCount, std::vector<Tensor> (*update)(const Node &, const Step &)) {
  return [=](const Node &n) {
    size_t count = (n.operands.size() - 2) / (stateCount + 2);
    if (2 + count * (stateCount + 2) != n.operands.size() ||
        n.resultCount() != count * (stateCount + 1))
      fail("it needs {} inputs and {} outputs for each tensor", stateCount + 2, stateCount + 1);
    std::vector<Tensor> results(n.resultCount(), n[0]);
    for (size_t i = 0; i < count; ++i) {
      Tensor x = n[2 + i];
      Step step{cast(n[0], x.element()),
                cast(n[1], x.element()),
                x,
                x * n.real("norm_coefficient") + n[2 + count + i],
                {}};
      for (size_t state = 0; state < stateCount; ++state)
        step.states.push_back(n[2 + (2 + state) * count + i]);
      for (auto [kind, result] : llvm::enumerate(update(n, step)))
        results[kind * count + i] = result;
    }
    return results;
  };
}

std::vector<Tensor> adagrad(const Node &n, const Step &s) {
  Tensor rate = s.rate / (1 + s.count * n.real("decay_factor"));
  Tensor squares = s.states[0] + s.gradient * s.gradient;
  return {s.value - rate * s.gradient / (sqrt(squares) + n.real("epsilon")), squares};
}

std::vector<Tensor> adam(const Node &n, const Step &s) {
  double alpha = n.real("alpha"), beta = n.real("beta");
  Tensor average = alpha * s.states[0] + (1 - alpha) * s.gradient;
  Tensor squares = beta * s.states[1] + (1 - beta) * s.gradient * s.gradient;
  auto warmth = [&](double decay) { return -expm1(s.count * std::log(decay)); };
  Tensor rate = where(0 < s.count, s.rate * sqrt(warmth(beta)) / warmth(alpha), s.rate);
  Tensor value = s.value - rate * average / (sqrt(squares) + n.real("epsilon"));
  return {(1 - n.real("norm_coefficient_post")) * value, average, squares};
}

std::vector<Tensor> momentum(const Node &n, const Step &s) {
  Tensor velocity =
      n.real("alpha") * s.states[0] + where(0 < s.count, n.real("beta") * s.gradient, s.gradient);
  bool looksAhead = n.choice("mode", {"standard", "nesterov"}) == 1;
  return {s.value - s.rate * (looksAhead ? s.gradient + n.real("alpha") * velocity : velocity),
          velocity};
}

} // namespace

AdapterTable onnxPreview() {
  return {
      {"Adagrad", optimizer(1, adagrad)},
      {"Adam", optimizer(2, adam)},
      {"FlexAttention", flexAttention},
      {"Momentum", optimizer(1, momentum)},
  };
}

} // namespace opweave::ops
