#pragma once

#include "Values.h"

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace opweave::simulator {

struct Thread;

/// A position among a thread's registers, which also hold the constants and the parameters.
using Slot = size_t;
/// What one thread does.
using Step = std::function<void(Thread &)>;
/// What the 32 threads of a warp do together. Those that are not at the instruction are null.
using WarpStep = std::function<void(std::span<Thread *const>)>;

struct Instruction {
  std::string text;
  std::optional<Slot> guard;
  bool isGuardNegated = false;
  /// An instruction with neither is a barrier.
  Step step;
  WarpStep warpStep;
};

/// Shared and local arrays have addresses this far apart, so that a stray access finds none.
inline constexpr uint64_t kArraySpacing = 1 << 20;

struct Array {
  bool isShared;
  uint64_t address;
  size_t bytes;
};

/// A PTX module with one kernel.
struct Program {
  /// Refuses whatever it does not know.
  explicit Program(const std::string &ptx);

  /// Makes one for a name that is new.
  Slot slotOf(const std::string &name, uint64_t initial = 0xdeadbeefdeadbeef);

  std::string entry;
  int architecture = 0;
  unsigned maxThreads = 1024;
  std::vector<Slot> parameters;
  std::vector<Array> arrays;
  std::map<std::string, Slot> slots;
  std::vector<uint64_t> initialRegisters;
  std::vector<Instruction> instructions;
};

/// An instruction as written. Decoding takes each part that it understands, and none may be left.
struct Statement {
  struct Operand {
    /// Several for a vector or a pair; the base for an address.
    std::vector<Slot> slots;
    int64_t offset = 0;
  };

  bool take(const std::string &modifier);
  /// The first of these that is there, or "".
  std::string takeAny(std::initializer_list<const char *> choices);
  Type takeType();
  /// Checks the number of operands, and that each is one register or constant.
  std::vector<Slot> scalars(size_t count) const;

  std::string name;
  std::vector<std::string> modifiers;
  std::vector<Operand> operands;
};

/// Each gives nothing for an instruction that is not of its kind.
Step decodeArithmetic(Statement &statement);
Step decodeMovement(Statement &statement);
WarpStep decodeCollective(Statement &statement);

} // namespace opweave::simulator
