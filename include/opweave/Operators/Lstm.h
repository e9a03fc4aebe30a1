#pragma once

#include "opweave/Operators/Library.h"

/// The parts of recurrent layers, for those whose products or states differ from `Recurrence`'s.
namespace opweave::ops {

using States = std::vector<Tensor>;

/// Runs `advance` with the int64 number of each step. Returns the last states, and then the first
/// state of all steps. To read a step's input, use `gatherAt`: all steps then run the same kernels.
States runSteps(const Dim &steps, bool isBackward, States states,
                const std::function<States(Tensor, const States &)> &advance);

/// What an LSTM does after its products. Its tensors have a run for each gate along the last axis.
struct LstmCell {
  enum Gate : uint8_t { Input, Output, Forget, Candidate };
  /// Which gate is 1 minus the other. With `InputFromForget`, the tensors have no run for `Input`.
  enum class Coupling : uint8_t { None, ForgetFromInput, InputFromForget };

  /// For the gates, the candidate and the memory.
  std::array<Activation, 3> activations;
  Coupling coupling = Coupling::None;
  /// With no run for `Candidate`.
  Optional peepholes;
  /// With these, each gate's sums are standardized, scaled and shifted.
  Optional normScales, normBias;
  /// Clips or rounds the new memory.
  Activation keep = [](Tensor memory) { return memory; };

  /// The hidden state and the new memory.
  States step(Tensor sums, Tensor memory) const;
};

/// As the library's `lstm`, but the recurrence multiplies what `recall` makes of the hidden state.
std::vector<Tensor> lstm(const Recurrence &layer, Optional cell, Optional peepholes,
                         bool couplesInputAndForget, const Activation &recall);

} // namespace opweave::ops
