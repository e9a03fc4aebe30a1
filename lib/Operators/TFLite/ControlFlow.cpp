// IF and WHILE.
#include "opweave/Operators/ControlFlow.h"

#include "Tables.h"
#include "opweave/Operators/Bodies.h"

namespace opweave::ops {
namespace {

Tensors callGraph(const Node &n, unsigned position, std::span<const Tensor> arguments,
                  size_t results) {
  if (!n.source || n.source->getNumRegions() != 2)
    fail("it lacks its two graphs; only TFLite files can hold them");
  Tensors given = lowerBody(n.graph(), n.source->getRegion(position), arguments);
  if (given.size() != results)
    fail("its subgraph has {} outputs, and needs {}", given.size(), results);
  return given;
}

Results branch(const Node &n) {
  Tensors inputs = n.inputs();
  auto taken = [&](bool which) {
    return callGraph(n, which ? 0 : 1, std::span(inputs).subspan(1), n.resultCount());
  };
  if (std::optional<bool> known = knownTruth(n[0]))
    return taken(*known);
  return choose(n[0], [&] { return taken(true); }, [&] { return taken(false); });
}

Results repeatWhile(const Node &n) {
  auto holds = [&](const Tensors &states) { return callGraph(n, 0, states, 1)[0]; };
  return loop(n.graph(), std::nullopt, holds(n.inputs()), n.inputs(),
              [&](Tensor, const Tensors &states) {
                Tensors next = callGraph(n, 1, states, states.size());
                return Turn{holds(next), next};
              });
}

} // namespace

AdapterTable tfliteControlFlow() { return {{"IF", branch}, {"WHILE", repeatWhile}}; }

} // namespace opweave::ops
