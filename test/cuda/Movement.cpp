// The instructions that move data, or control.
#include "Block.h"

#include <algorithm>
#include <cstring>

namespace opweave::simulator {
namespace {

uint64_t addressOf(Thread &thread, const Statement::Operand &operand) {
  return thread[operand.slots[0]] + operand.offset;
}

Space takeSpace(Statement &statement) {
  std::string name = statement.takeAny({"global", "shared", "local"});
  return name == "global"   ? Space::Global
         : name == "shared" ? Space::Shared
         : name == "local"  ? Space::Local
                            : Space::Generic;
}

/// Also packs registers into one, and unpacks them.
Step decodeMove(Statement &statement, Type type) {
  require(statement.operands.size() == 2, "an unknown number of operands");
  std::vector<Slot> to = statement.operands[0].slots, from = statement.operands[1].slots;
  Type source{'b', static_cast<int>(type.bits / from.size())};
  Type target{'b', static_cast<int>(type.bits / to.size())};
  return [=](Thread &thread) {
    uint64_t value = 0;
    for (size_t i = 0; i < from.size(); ++i)
      value |= source.extend(thread[from[i]]) << i * source.bits;
    for (size_t i = 0; i < to.size(); ++i)
      thread[to[i]] = target.extend(value >> i * target.bits);
  };
}

Step decodeAccess(Statement &statement, bool isLoad) {
  Type type = statement.takeType();
  size_t count = statement.take("v4") ? 4 : statement.take("v2") ? 2 : 1, bytes = type.bits / 8;
  Statement::Operand place = statement.operands.at(isLoad);
  std::vector<Slot> values = statement.operands.at(!isLoad).slots;
  require(values.size() == count && count * bytes <= 16, "an unknown vector");
  if (isLoad && statement.take("param")) {
    require(place.offset + count * bytes <= sizeof(uint64_t), "an access outside its parameter");
    return [=](Thread &thread) {
      for (size_t i = 0; i < count; ++i)
        thread[values[i]] = type.extend(thread[place.slots[0]] >> (place.offset + i * bytes) * 8);
    };
  }
  statement.takeAny({"nc", "volatile"});
  return [=, space = takeSpace(statement)](Thread &thread) {
    char *data = thread.block.reach(thread, space, addressOf(thread, place), count * bytes,
                                    isLoad ? Access::Read : Access::Write);
    for (Slot slot : values) {
      if (isLoad) {
        std::memcpy(&thread[slot], data, bytes);
        thread[slot] = type.extend(thread[slot]);
      } else {
        std::memcpy(data, &thread[slot], bytes);
      }
      data += bytes;
    }
  };
}

/// Ends the copies of all groups but the newest `left`.
void awaitCopies(Thread &thread, size_t left) {
  for (; thread.copyGroups.size() > left + 1; thread.copyGroups.pop_front())
    for (const Thread::Copy &copy : thread.copyGroups.front())
      std::ranges::copy(copy.data, thread.block.reach(thread, Space::Shared, copy.address,
                                                      copy.data.size(), Access::EndCopy));
}

Step decodeAsyncCopy(Statement &statement) {
  if (statement.take("commit_group"))
    return [](Thread &thread) { thread.copyGroups.emplace_back(); };
  if (statement.take("wait_group"))
    return [left = statement.scalars(1)[0]](Thread &thread) { awaitCopies(thread, thread[left]); };
  if (statement.take("wait_all"))
    return [](Thread &thread) {
      thread.copyGroups.emplace_back();
      awaitCopies(thread, 0);
    };
  bool bypassesCache = statement.takeAny({"ca", "cg"}) == "cg";
  require(statement.take("shared") && statement.take("global") && statement.operands.size() >= 3,
          "an unknown copy");
  return [=, operands = statement.operands](Thread &thread) {
    // The last operand is how many bytes to read. Zeros fill the rest.
    uint32_t bytes = thread[operands[2].slots[0]], read = thread[operands.back().slots[0]];
    require((bytes == 16 || (!bypassesCache && (bytes == 4 || bytes == 8))) && read <= bytes,
            "a copy of a size that is not allowed");
    uint64_t from = addressOf(thread, operands[1]);
    require(from % bytes == 0, "a misaligned access");
    Thread::Copy copy{addressOf(thread, operands[0]), std::vector<char>(bytes)};
    if (read > 0)
      std::copy_n(thread.block.reach(thread, Space::Global, from, bytes, Access::Read), read,
                  copy.data.begin());
    thread.block.reach(thread, Space::Shared, copy.address, bytes, Access::StartCopy);
    thread.copyGroups.back().push_back(std::move(copy));
  };
}

} // namespace

Step decodeMovement(Statement &statement) {
  const std::string &name = statement.name;
  if (name == "cvta") {
    // The spaces' addresses do not overlap, so each is already generic.
    statement.take("to");
    takeSpace(statement);
  }
  if (name == "mov" || name == "cvta")
    return decodeMove(statement, statement.takeType());
  if (name == "ld" || name == "st")
    return decodeAccess(statement, name == "ld");
  if (name == "cp" && statement.take("async"))
    return decodeAsyncCopy(statement);
  if (name == "bra") {
    statement.take("uni");
    return [label = statement.scalars(1)[0]](Thread &thread) { thread.next = thread[label]; };
  }
  if (name == "ret" || name == "exit")
    return [](Thread &thread) { thread.hasExited = true; };
  return {};
}

} // namespace opweave::simulator
