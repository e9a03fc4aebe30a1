#include "Natives.h"

namespace opweave::runtime {

void Natives::refuseMissing(const char *name) const {
  throw Failure(OPWEAVE_OPERATOR_FAILED,
                "the model needs the native operator " + std::string(name) +
                    "; give it with --plugin, or with opweave_context_set_operators");
}

void Natives::choose(std::span<const opweave_operator> given) try {
  std::vector<native::Operator> chosen;
  for (const char *name : model.descriptor->operators.entries()) {
    auto isNamed = [&](const opweave_operator &each) {
      return each.name && std::string_view(each.name) == name;
    };
    auto found = std::ranges::find_if(given, isNamed);
    if (found == given.end())
      refuseMissing(name);
    chosen.emplace_back(*found);
    if (std::ranges::count_if(given, isNamed) > 1)
      chosen.back().fail("it is given twice");
  }
  operators = std::move(chosen);
} catch (const native::Fault &fault) {
  throw Failure(OPWEAVE_OPERATOR_FAILED, fault.what());
}

void Natives::call(const artifact::Step &step, std::span<Slot> slots) try {
  const artifact::NativeCall &call = model.descriptor->calls.data[step.target];
  if (operators.empty())
    refuseMissing(model.descriptor->operators.data[call.callee]);
  copies.resize(std::max(copies.size(), call.inputSlots.size + call.resultSlots.size));
  inputs.clear();
  for (int64_t position : call.inputSlots.entries()) {
    const Slot &slot = slots[position];
    std::vector<char> &copy = copies[inputs.size()];
    if (isOnGpu) {
      copy.resize(slot.operand.bytes);
      slot.readBytes(0, copy);
    }
    inputs.push_back(isOnGpu ? copy.data() : slot.operand.data);
  }
  auto allocate = [&](size_t result, size_t bytes) -> void * {
    if (isOnGpu) {
      copies[inputs.size() + result].resize(bytes);
      return copies[inputs.size() + result].data();
    }
    Slot &slot = slots[call.resultSlots.data[result]];
    slot.resize(bytes);
    return slot.operand.data;
  };
  operators[call.callee].call(call.entry, static_cast<const int64_t *>(inputs[0]),
                              std::span(inputs).subspan(1), call.resultSlots.size, allocate);
  for (size_t result = 0; isOnGpu && result < call.resultSlots.size; ++result) {
    std::vector<char> &copy = copies[inputs.size() + result];
    slots[call.resultSlots.data[result]].hold({copy.size(), copy.data()});
  }
} catch (const native::Fault &fault) {
  throw Failure(OPWEAVE_OPERATOR_FAILED, std::string(step.sourceNodes) + ": " + fault.what());
}

} // namespace opweave::runtime
