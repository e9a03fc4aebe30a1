#pragma once

#include "Natives.h"

namespace opweave::runtime {

/// Takes a model with control flow through its steps.
class Walker {
public:
  Walker(const opweave_model &model, Executor &executor, Device *gpu);

  /// Takes all steps but the last, which runs the segment that fills the model's outputs. Returns
  /// that segment's job, with its sizes and its inputs.
  Job &walkToLast(const Job &caller);

  Natives natives;

private:
  Job &prepare(size_t segment, const Job &caller);
  void runInner(size_t segment, const Job &caller);

  const opweave_model &model;
  Executor &executor;
  std::vector<int64_t> symbols;
  std::vector<Slot> slots;
  /// One for each segment. Its sizes stand for as long as the symbols do.
  std::vector<Job> jobs;
};

} // namespace opweave::runtime
