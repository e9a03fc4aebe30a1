#pragma once

#include "Device.h"

namespace opweave::runtime {

/// A context's one allocation on a GPU: what the host sends, what it receives, and the workspace.
/// Where the host cannot reach it, the first two have a twin in host memory, and copies join them.
class Arena {
public:
  struct Extents {
    size_t sent = 0, received = 0, workspace = 0;
  };

  explicit Arena(Device &gpu) : gpu(gpu) {}

  bool fits(const Extents &needed) const;
  /// Discards the contents, and returns the memory in which the host received.
  std::unique_ptr<Memory> grow(const Extents &needed);

  uint64_t sentAddress() const { return memory->address; }
  uint64_t receivedAddress() const { return sentAddress() + capacity.sent; }
  uint64_t workspaceAddress() const { return receivedAddress() + capacity.received; }
  /// The host's side of an address that is sent or received.
  char *hostSide(uint64_t address) const {
    return (twin ? twin : memory)->host + (address - memory->address);
  }
  /// Empty if the host cannot reach it.
  std::span<char> workspace() const;

  void recordSending(Commands &commands, size_t bytes) const;
  void recordReceiving(Commands &commands, size_t bytes) const;

private:
  Device &gpu;
  Extents capacity;
  std::unique_ptr<Memory> memory, twin;
};

} // namespace opweave::runtime
