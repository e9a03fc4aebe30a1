#include "Slot.h"

#include <algorithm>

namespace opweave::runtime {
namespace {

/// Conditions and sizes fit, so the host reads them with no copy.
constexpr size_t kMaxHostBytes = 256;

} // namespace

void Slot::hold(const Operand &input) {
  if (!gpu || input.binding.address) {
    operand = input;
    operand.data = gpu ? nullptr : input.data;
    return;
  }
  resize(input.bytes);
  if (operand.data)
    std::copy_n(input.data, input.bytes, operand.data);
  else
    gpu->write(operand.binding.address, {input.data, input.bytes});
}

void Slot::resize(size_t bytes) {
  if (bytes >= capacity) {
    // Room to spare, for sizes that creep up.
    size_t roomy = std::max({bytes + 1, capacity + capacity / 2, kMaxHostBytes});
    capacity = 0;
    if (gpu) {
      memory = gpu->allocate(roomy, roomy <= kMaxHostBytes ? Place::Host : Place::Device,
                             "a tensor that crosses control flow");
    } else {
      pages = std::make_unique<Pages>();
      pages->reserve(roomy);
    }
    capacity = gpu ? roomy : pages->size();
  }
  operand = gpu ? Operand{bytes, memory->host, {memory->address, capacity}}
                : Operand{bytes, pages->data()};
}

bool Slot::append(const Slot &entry) {
  size_t held = operand.bytes, wanted = held + entry.operand.bytes;
  if (held != entries * entry.operand.bytes)
    return false;
  if (wanted >= capacity) {
    Slot larger(gpu);
    larger.resize(2 * wanted);
    larger.copyFrom(operand, 0);
    larger.entries = entries;
    *this = std::move(larger);
  }
  copyFrom(entry.operand, held);
  operand.bytes = wanted;
  ++entries;
  return true;
}

void Slot::copyFrom(const Operand &source, size_t offset) {
  if (source.data && operand.data)
    std::copy_n(source.data, source.bytes, operand.data + offset);
  else if (source.bytes > 0)
    gpu->copyNow(operand.binding.address + offset, source.binding.address, source.bytes);
}

void Slot::readBytes(size_t offset, std::span<char> into) const {
  if (operand.data)
    std::copy_n(operand.data + offset, into.size(), into.data());
  else
    gpu->read(operand.binding.address + offset, into);
}

} // namespace opweave::runtime
