#pragma once

#include "Slot.h"
#include "opweave/Runtime/NativeOperator.h"

namespace opweave::runtime {

/// The native operators of one context.
class Natives {
public:
  Natives(const opweave_model &model, bool isOnGpu) : model(model), isOnGpu(isOnGpu) {}

  /// Takes those that the model needs, and throws if one is missing.
  void choose(std::span<const opweave_operator> given);
  /// Carries out a step whose action is `Call`.
  void call(const artifact::Step &step, std::span<Slot> slots);

private:
  [[noreturn]] void refuseMissing(const char *name) const;

  const opweave_model &model;
  bool isOnGpu;
  std::vector<native::Operator> operators;
  std::vector<const void *> inputs;
  /// For a GPU, the host's copies of a call's inputs and then of its results.
  std::vector<std::vector<char>> copies;
};

} // namespace opweave::runtime
