#include "opweave/Operators/Budget.h"
#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Lstm.h"
#include "opweave/Support/Limits.h"

namespace opweave::ops {
namespace {

/// What a cell needs of one direction.
struct Pass {
  int64_t direction;
  Dim size;
  /// [size, gates * size], and the bias that goes with it.
  Tensor recurrence, recurrenceBias;
  std::span<const Activation> activations;

  Tensor gate(Tensor all, int64_t number, int64_t count = 1) const {
    return take(all, -1, size * number, size * count);
  }
};

/// From a step's projected input and the states, the next states. The hidden one is first.
using Cell = std::function<States(Tensor, const States &)>;

Tensor entry(Tensor x, int64_t position) { return squeeze(take(x, 0, position, 1), {0}); }

} // namespace

States runSteps(const Dim &steps, bool isBackward, States states,
                const std::function<States(Tensor, const States &)> &advance) {
  Graph &graph = states[0].graph();
  // Unrolled steps can be differentiated, and a GPU runs them with no wait for the host.
  if (steps.isConstant() && steps != 0 && steps.constant() <= limits::kUnrolledSteps &&
      Budget::isAmple()) {
    States hidden(steps.constant(), states[0]);
    for (int64_t i = 0; i < steps.constant(); ++i) {
      int64_t step = isBackward ? steps.constant() - 1 - i : i;
      states = advance(graph.size(step), states);
      hidden[step] = states[0];
    }
    states.push_back(stack(hidden, 0));
    return states;
  }
  states = loop(graph, graph.size(steps), {}, states, [&](Tensor number, const States &current) {
    States next = advance(isBackward ? graph.size(steps - 1) - number : number, current);
    return Turn{{}, next, {next[0]}};
  });
  if (isBackward)
    states.back() = flip(states.back(), 0);
  return states;
}

namespace {

std::vector<Tensor> recur(const Recurrence &layer, int64_t gates, int64_t activations,
                          std::vector<Optional> initial,
                          const std::function<Cell(const Pass &)> &makeCell) {
  Tensor x = layer.input;
  int64_t directions = layer.direction == Recurrence::Direction::Both ? 2 : 1;
  if (x.rank() != 3)
    fail("its input must have rank 3");
  if (std::ssize(layer.activations) != directions * activations)
    fail("it needs {} activations", directions * activations);
  Dim steps = x.size(0), batch = x.size(1), size = layer.recurrence.size(-1), width = size * gates;
  auto orZeros = [&](Optional given, const Shape &shape) {
    return given ? conform(*given, shape) : broadcastTo(x.like(0), shape);
  };
  Tensor weights = conform(layer.weights, {directions, width, x.size(2)});
  Tensor recurrence = conform(layer.recurrence, {directions, width, size});
  Tensor bias = orZeros(layer.bias, {directions, width * 2});
  Optional isLive;
  if (layer.lengths)
    isLive = alongAxis(x.graph().iota(steps), 0, 3) <
             reshape(cast(*layer.lengths, kInt64), {1, batch, 1});

  std::vector<std::vector<Tensor>> results(1 + initial.size());
  for (int64_t d = 0; d < directions; ++d) {
    Cell cell = makeCell({d, size, transposeMatrices(entry(recurrence, d)),
                          take(entry(bias, d), 0, width, width),
                          std::span(layer.activations).subspan(d * activations, activations)});
    Tensor projected =
        matmul(x, transposeMatrices(entry(weights, d))) + take(entry(bias, d), 0, 0, width);
    States states;
    for (Optional given : initial)
      states.push_back(entry(orZeros(given, {directions, batch, size}), d));
    bool isBackward = d == 1 || layer.direction == Recurrence::Direction::Backward;
    // Lookups rather than slices, so that all steps run the same kernels.
    states = runSteps(steps, isBackward, states, [&](Tensor step, States current) {
      for (auto [state, next] : llvm::zip(current, cell(gatherAt(projected, step, 0), current)))
        state = isLive ? where(gatherAt(*isLive, step, 0), next, state) : next;
      return current;
    });
    results[0].push_back(isLive ? where(*isLive, states.back(), x.like(0)) : states.back());
    states.pop_back();
    for (auto [i, state] : llvm::enumerate(states))
      results[1 + i].push_back(
          isLive ? where(0 < reshape(*layer.lengths, {batch, 1}), state, x.like(0)) : state);
  }
  std::vector<Tensor> stacked;
  for (const std::vector<Tensor> &parts : results)
    stacked.push_back(stack(parts, stacked.empty() ? 1 : 0));
  return stacked;
}

} // namespace

std::vector<Tensor> rnn(const Recurrence &layer) {
  return recur(layer, 1, 1, {layer.hidden}, [](const Pass &pass) -> Cell {
    return [=](Tensor x, const States &states) -> States {
      return {pass.activations[0](matmul(states[0], pass.recurrence) + pass.recurrenceBias + x)};
    };
  });
}

std::vector<Tensor> gru(const Recurrence &layer, bool linearBeforeReset) {
  return recur(layer, 3, 2, {layer.hidden}, [=](const Pass &pass) -> Cell {
    int64_t early = linearBeforeReset ? 3 : 2;
    Tensor earlyWeights = pass.gate(pass.recurrence, 0, early),
           lateWeights = pass.gate(pass.recurrence, 2);
    return [=](Tensor x, const States &states) -> States {
      Tensor h = states[0],
             sums = matmul(h, earlyWeights) + pass.gate(pass.recurrenceBias, 0, early);
      auto gate = [&](int64_t i) {
        return pass.activations[0](pass.gate(x, i) + pass.gate(sums, i));
      };
      Tensor update = gate(0), reset = gate(1);
      Tensor recalled = linearBeforeReset
                            ? reset * pass.gate(sums, 2)
                            : matmul(reset * h, lateWeights) + pass.gate(pass.recurrenceBias, 2);
      return {(1 - update) * pass.activations[1](pass.gate(x, 2) + recalled) + update * h};
    };
  });
}

std::vector<Tensor> lstm(const Recurrence &layer, Optional cell, Optional peepholes,
                         bool couplesInputAndForget) {
  return lstm(layer, cell, peepholes, couplesInputAndForget, std::identity());
}

std::vector<Tensor> lstm(const Recurrence &layer, Optional cell, Optional peepholes,
                         bool couplesInputAndForget, const Activation &recall) {
  return recur(layer, 4, 3, {layer.hidden, cell}, [=](const Pass &pass) -> Cell {
    LstmCell gates{{pass.activations[0], pass.activations[1], pass.activations[2]}};
    if (couplesInputAndForget)
      gates.coupling = LstmCell::Coupling::ForgetFromInput;
    if (peepholes)
      gates.peepholes = entry(*peepholes, pass.direction);
    return [=](Tensor x, const States &states) {
      return gates.step(matmul(recall(states[0]), pass.recurrence) + pass.recurrenceBias + x,
                        states[1]);
    };
  });
}

} // namespace opweave::ops
