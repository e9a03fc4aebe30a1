#include "Arena.h"

#include "Failure.h"

#include <algorithm>
#include <utility>

namespace opweave::runtime {
namespace {

/// Parts start on a GPU's cache lines, whose size is at most this.
constexpr size_t kPartAlignment = 256;

} // namespace

bool Arena::fits(const Extents &needed) const {
  return memory && needed.sent <= capacity.sent && needed.received <= capacity.received &&
         needed.workspace <= capacity.workspace;
}

std::unique_ptr<Memory> Arena::grow(const Extents &needed) {
  std::unique_ptr<Memory> old = std::move(twin ? twin : memory);
  memory.reset();
  // A failure leaves no arena and no capacity, so that a smaller run can follow.
  Extents had = std::exchange(capacity, {});
  auto allocate = [&](size_t sent, size_t received, size_t workspace) {
    Extents extents{roundUp(sent, kPartAlignment), roundUp(received, kPartAlignment),
                    roundUp(workspace, kPartAlignment)};
    size_t shared = extents.sent + extents.received;
    auto fresh = gpu.allocate(shared + extents.workspace, Place::Device,
                              "a run's inputs, outputs and workspace");
    if (!fresh->host)
      twin = gpu.allocate(shared, Place::Host, "a run's inputs and outputs");
    memory = std::move(fresh);
    capacity = extents;
  };
  // Room to spare, so that sizes that creep up, such as a decoder's, seldom come here.
  auto roomy = [](size_t had, size_t needed) {
    return needed <= had ? had : std::max(needed, had + had / 2);
  };
  try {
    allocate(roomy(had.sent, needed.sent), roomy(had.received, needed.received),
             roomy(had.workspace, needed.workspace));
  } catch (const Failure &) {
    allocate(needed.sent, needed.received, needed.workspace);
  }
  return old;
}

std::span<char> Arena::workspace() const {
  if (!memory || twin)
    return {};
  return {hostSide(workspaceAddress()), capacity.workspace};
}

void Arena::recordSending(Commands &commands, size_t bytes) const {
  if (twin && bytes > 0)
    commands.copy(sentAddress(), twin->address, bytes);
}

void Arena::recordReceiving(Commands &commands, size_t bytes) const {
  if (twin && bytes > 0)
    commands.copy(twin->address + capacity.sent, receivedAddress(), bytes);
}

} // namespace opweave::runtime
