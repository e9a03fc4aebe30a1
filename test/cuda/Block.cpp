#include "Block.h"

#include <algorithm>
#include <array>

namespace opweave::simulator {
namespace {

constexpr size_t kWarpSize = 32;
/// Floats that nobody wrote are NaN.
constexpr char kUnwritten = '\xff';

} // namespace

Block::Block(const Program &program, const GlobalMemory &global,
             std::span<const uint64_t> arguments, unsigned threadCount, unsigned x, unsigned y)
    : program(program), global(global),
      place(program.entry + ", block " + std::to_string(x) + "," + std::to_string(y)) {
  Thread model{*this, 0, program.initialRegisters};
  for (size_t i = 0; i < arguments.size(); ++i)
    model[program.parameters[i]] = arguments[i];
  model[program.slots.at("%ntid.x")] = threadCount;
  model[program.slots.at("%ctaid.x")] = x;
  model[program.slots.at("%ctaid.y")] = y;
  for (const Array &array : program.arrays) {
    shared.emplace_back(array.isShared ? array.bytes : 0, kUnwritten);
    usages.emplace_back(shared.back().size());
    model.locals.emplace_back(array.isShared ? 0 : array.bytes, kUnwritten);
  }
  Slot number = program.slots.at("%tid.x"), lane = program.slots.at("%laneid");
  threads.reserve(threadCount);
  for (; threads.size() < threadCount; ++model.number) {
    model[number] = model.number;
    model[lane] = model.number % kWarpSize;
    threads.push_back(model);
  }
}

void Block::run() {
  do
    for (size_t first = 0; first < threads.size(); first += kWarpSize) {
      auto warp = std::span(threads).subspan(first, std::min(kWarpSize, threads.size() - first));
      do
        for (Thread &thread : warp)
          advance(thread);
      while (runCollective(warp));
    }
  while (passBarrier());
}

void Block::advance(Thread &thread) {
  try {
    while (!thread.hasExited) {
      const Instruction &instruction = program.instructions.at(thread.next);
      bool isSkipped =
          instruction.guard && (thread[*instruction.guard] & 1) == instruction.isGuardNegated;
      if (!isSkipped && !instruction.step)
        return;
      ++thread.next;
      if (!isSkipped)
        instruction.step(thread);
    }
  } catch (const std::exception &error) {
    blame(thread, thread.next - 1, error.what());
  }
}

bool Block::runCollective(std::span<Thread> warp) {
  auto leader = std::ranges::find_if(warp, [&](const Thread &thread) {
    return !thread.hasExited && program.instructions[thread.next].warpStep;
  });
  if (leader == warp.end())
    return false;
  size_t position = leader->next;
  std::array<Thread *, kWarpSize> lanes{};
  for (Thread &thread : warp)
    if (!thread.hasExited && thread.next == position) {
      lanes[thread.number % kWarpSize] = &thread;
      ++thread.next;
    }
  try {
    program.instructions[position].warpStep(lanes);
  } catch (const std::exception &error) {
    blame(*leader, position, error.what());
  }
  return true;
}

bool Block::passBarrier() {
  auto leader = std::ranges::find(threads, false, &Thread::hasExited);
  if (leader == threads.end())
    return false;
  size_t position = leader->next;
  for (Thread &thread : threads)
    if (thread.hasExited || thread.next++ != position)
      blame(thread, position, "the thread never reaches this barrier");
  for (std::vector<Usage> &array : usages)
    for (Usage &usage : array)
      usage.writer = usage.reader = kNobody;
  return true;
}

char *Block::reach(Thread &thread, Space space, uint64_t address, size_t bytes, Access access) {
  require(address % bytes == 0, "a misaligned access");
  if (space == Space::Global || (space == Space::Generic && address > UINT32_MAX))
    return global(address, bytes);
  // Shared and local addresses have 32 bits, whatever register holds them.
  address = static_cast<uint32_t>(address);
  size_t index = address / kArraySpacing - 1;
  require(index < program.arrays.size(), "an access to no array");
  const Array &array = program.arrays[index];
  require(space == Space::Generic || array.isShared == (space == Space::Shared),
          "an access to the wrong space");
  require(address >= array.address && address + bytes <= array.address + array.bytes,
          "an access outside its array");
  size_t offset = address - array.address;
  if (!array.isShared)
    return &thread.locals[index][offset];
  for (Usage &usage : std::span(usages[index]).subspan(offset, bytes))
    note(usage, thread.number, access);
  return &shared[index][offset];
}

void Block::note(Usage &usage, int thread, Access access) {
  auto isOwn = [&](int user) { return user == kNobody || user == thread; };
  require(!usage.isInFlight || access == Access::EndCopy,
          "an access to the target of a cp.async before its wait");
  require(isOwn(usage.writer), "a race: another thread wrote here since the last barrier");
  if (access == Access::Read) {
    usage.reader = isOwn(usage.reader) ? thread : kSeveral;
    return;
  }
  require(isOwn(usage.reader), "a race: another thread read here since the last barrier");
  usage.writer = thread;
  usage.isInFlight = access == Access::StartCopy;
}

void Block::blame(const Thread &thread, size_t instruction, const char *what) const {
  throw Violation(place + ", thread " + std::to_string(thread.number) + ", '" +
                      program.instructions[instruction].text + "': " + what,
                  /*launch failed*/ 719);
}

} // namespace opweave::simulator
