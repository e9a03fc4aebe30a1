#include "Walker.h"

namespace opweave::runtime {

using Action = artifact::Step::Action;

Walker::Walker(const opweave_model &model, Executor &executor, Device *gpu)
    : natives(model, gpu != nullptr), model(model), executor(executor),
      symbols(model.descriptor->symbols.size) {
  while (slots.size() < model.descriptor->slotCount)
    slots.emplace_back(gpu).resize(0);
  for (const artifact::Segment &segment : model.descriptor->segments.entries()) {
    Job &job = jobs.emplace_back();
    job.sizes.resize(segment.sizeCount);
    job.inputs.resize(segment.inputSlots.size);
    job.outputs.resize(segment.results.size);
    job.hasOutputMemory = jobs.size() < model.descriptor->segments.size;
  }
}

Job &Walker::prepare(size_t position, const Job &caller) {
  const artifact::Segment &segment = model.descriptor->segments.data[position];
  Job &job = jobs[position];
  if (!job.segment || !std::equal(symbols.begin(), symbols.end(), job.sizes.begin())) {
    job.segment = nullptr;
    std::ranges::copy(symbols, job.sizes.begin());
    model.computeSizes(segment, job.sizes);
    job.segment = &segment;
  }
  for (size_t i = 0; i < job.inputs.size(); ++i)
    job.inputs[i] = slots[segment.inputSlots.data[i]].operand;
  static_cast<Watch &>(job) = caller;
  return job;
}

void Walker::runInner(size_t segment, const Job &caller) {
  Job &job = prepare(segment, caller);
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    auto [slot, bytes] = job.segment->results.data[i];
    slots[slot].resize(bytes.in(job.sizes.data()));
    job.outputs[i] = slots[slot].operand;
  }
  executor.run(job);
}

Job &Walker::walkToLast(const Job &caller) {
  std::copy_n(caller.sizes.begin(), symbols.size(), symbols.begin());
  for (size_t i = 0; i < caller.inputs.size(); ++i)
    slots[i].hold(caller.inputs[i]);

  std::span<const artifact::Step> steps = model.descriptor->steps.entries();
  for (size_t next = 0; next + 1 < steps.size();) {
    const artifact::Step &step = steps[next++];
    switch (step.action) {
    case Action::Run:
      runInner(step.target, caller);
      break;
    case Action::Measure:
    case Action::MeasureNegated:
      symbols[step.target] = artifact::measured(slots[step.slot].read<int64_t>(step.position),
                                                step.action == Action::MeasureNegated);
      break;
    case Action::Jump:
    case Action::JumpUnless:
      if (step.action == Action::Jump || slots[step.slot].read<uint8_t>(0) == 0)
        next = step.target;
      break;
    case Action::Swap:
      std::swap(slots[step.target], slots[step.slot]);
      break;
    case Action::Call:
      natives.call(step, slots);
      break;
    case Action::Clear:
      slots[step.target].clear();
      break;
    case Action::Append:
      if (!slots[step.target].append(slots[step.slot]))
        refuseArgument(std::string(step.sourceNodes) + ": " + artifact::kUnevenStack);
      break;
    }
  }
  return prepare(steps.back().target, caller);
}

} // namespace opweave::runtime
