#include "opweave/Operators/Lstm.h"

namespace opweave::ops {

States LstmCell::step(Tensor sums, Tensor memory) const {
  constexpr double kNormEpsilon = 1e-8;
  bool lacksInput = coupling == Coupling::InputFromForget;
  Dim size = memory.size(-1);
  auto sumOf = [&](Gate gate, Tensor seen) {
    auto run = [&](Tensor all) { return take(all, -1, size * (gate - lacksInput), size); };
    Tensor sum = peepholes && gate != Candidate ? run(sums) + run(*peepholes) * seen : run(sums);
    if (normScales && normBias)
      sum = standardize(sum, {-1}, kNormEpsilon).values * run(*normScales) + run(*normBias);
    return sum;
  };
  auto opening = [&](Gate gate, Tensor seen) { return activations[0](sumOf(gate, seen)); };
  Tensor first = opening(lacksInput ? Forget : Input, memory);
  Tensor second = coupling == Coupling::None ? opening(Forget, memory) : 1 - first;
  auto [input, forget] = lacksInput ? std::pair(second, first) : std::pair(first, second);
  Tensor next = keep(forget * memory + input * activations[1](sumOf(Candidate, memory)));
  return {opening(Output, next) * activations[2](next), next};
}

} // namespace opweave::ops
