#pragma once

#include "Program.h"

#include <deque>

namespace opweave::simulator {

/// Gives the bytes at an address in global memory, or throws.
using GlobalMemory = std::function<char *(uint64_t address, size_t bytes)>;

enum class Space : uint8_t { Generic, Global, Shared, Local };
enum class Access : uint8_t { Read, Write, StartCopy, EndCopy };

class Block;

struct Thread {
  /// A cp.async on its way.
  struct Copy {
    uint64_t address;
    std::vector<char> data;
  };

  uint64_t &operator[](Slot slot) { return registers[slot]; }

  Block &block;
  int number;
  std::vector<uint64_t> registers;
  size_t next = 0;
  bool hasExited = false;
  std::vector<std::vector<char>> locals;
  /// The oldest first. The last is not committed yet.
  std::deque<std::vector<Copy>> copyGroups{1};
};

/// The threads of one block. Each runs alone until it needs the others, which no correct kernel can
/// tell from a GPU's order.
class Block {
public:
  Block(const Program &program, const GlobalMemory &global, std::span<const uint64_t> arguments,
        unsigned threadCount, unsigned x, unsigned y);

  void run();
  /// Refuses an access that is misaligned, out of bounds, or in a race for shared memory.
  char *reach(Thread &thread, Space space, uint64_t address, size_t bytes, Access access);

private:
  static constexpr int kNobody = -1, kSeveral = -2;
  /// Who has used a byte of shared memory since the last barrier.
  struct Usage {
    int writer = kNobody, reader = kNobody;
    bool isInFlight = false;
  };

  void advance(Thread &thread);
  bool runCollective(std::span<Thread> warp);
  bool passBarrier();
  static void note(Usage &usage, int thread, Access access);
  [[noreturn]] void blame(const Thread &thread, size_t instruction, const char *what) const;

  const Program &program;
  const GlobalMemory &global;
  std::string place;
  std::vector<Thread> threads;
  std::vector<std::vector<char>> shared;
  std::vector<std::vector<Usage>> usages;
};

} // namespace opweave::simulator
