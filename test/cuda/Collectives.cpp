// The instructions that a warp's threads run together.
#include "Block.h"

#include <algorithm>
#include <array>
#include <utility>

namespace opweave::simulator {
namespace {

using Lanes = std::span<Thread *const>;

WarpStep decodeShuffle(Statement &statement) {
  std::string mode = statement.takeAny({"up", "down", "bfly", "idx"});
  require(!mode.empty() && statement.take("sync") && statement.take("b32"), "an unknown shuffle");
  std::vector<Slot> results = statement.operands.at(0).slots;
  statement.operands[0].slots.resize(1);
  return [=, s = statement.scalars(5)](Lanes lanes) {
    uint32_t present = 0;
    std::array<uint32_t, 32> offered{};
    for (int lane = 0; lane < 32; ++lane)
      if (lanes[lane]) {
        present |= 1U << lane;
        offered[lane] = (*lanes[lane])[s[1]];
      }
    for (int lane = 0; lane < 32; ++lane) {
      if (!lanes[lane])
        continue;
      Thread &t = *lanes[lane];
      uint32_t members = t[s[4]];
      require((members & ~present) == 0, "a thread in the mask is elsewhere");
      int by = t[s[2]] & 31, segment = t[s[3]] >> 8 & 31;
      int limit = (lane & segment) | (t[s[3]] & 31 & ~segment);
      int source = mode == "up"     ? lane - by
                   : mode == "down" ? lane + by
                   : mode == "bfly" ? lane ^ by
                                    : (lane & segment) | (by & ~segment);
      bool isInRange = mode == "up" ? source >= limit : source <= limit;
      source = isInRange ? source : lane;
      require(members >> lane & members >> source & 1, "a thread is not in the mask");
      t[results[0]] = offered[source];
      if (results.size() > 1)
        t[results[1]] = isInRange;
    }
  };
}

/// D[16, 8] = A[16, K] B[K, 8] + C, laid out as the PTX ISA's "Matrix Fragments for mma.m16n8k8"
/// and "for mma.m16n8k16" say. A register holds one tf32 factor, or two narrower ones that follow
/// each other along K. With K counted in registers, the two shapes are the same.
WarpStep decodeProduct(Statement &statement) {
  static const std::map<std::string, Type> forms{
      {"m16n8k8.row.col.f32.tf32.tf32.f32.", {'f', 32}},
      {"m16n8k16.row.col.f32.f16.f16.f32.", {'f', 16}},
      {"m16n8k16.row.col.f32.bf16.bf16.f32.", {'h', 16}}};
  std::string form;
  require(statement.take("sync") && statement.take("aligned"), "an unknown product");
  for (const std::string &modifier : std::exchange(statement.modifiers, {}))
    form += modifier + ".";
  require(forms.contains(form) && statement.operands.size() == 4, "an unknown product");
  auto fragment = [&](size_t operand, size_t registers) {
    require(statement.operands[operand].slots.size() == registers, "a fragment of the wrong size");
    return statement.operands[operand].slots;
  };
  return [type = forms.at(form), d = fragment(0, 4), a = fragment(1, 4), b = fragment(2, 2),
          c = fragment(3, 4)](Lanes lanes) {
    require(std::ranges::count(lanes, nullptr) == 0, "a thread of the warp is elsewhere");
    const int packed = 32 / type.bits;
    std::array<std::array<double, 16>, 16> rows{}, columns{};
    auto unpack = [&](uint64_t bits, std::array<double, 16> &line, int position) {
      for (int i = 0; i < packed; ++i)
        line[position * packed + i] = type.decode(packed == 1 ? bits & 0xffffe000 : bits >> 16 * i);
    };
    for (int lane = 0; lane < 32; ++lane) {
      int group = lane / 4, member = lane % 4;
      for (int i = 0; i < 4; ++i)
        unpack((*lanes[lane])[a[i]], rows[group + i % 2 * 8], member + i / 2 * 4);
      for (int i = 0; i < 2; ++i)
        unpack((*lanes[lane])[b[i]], columns[group], member + i * 4);
    }
    constexpr Type kSum{'f', 32};
    for (int lane = 0; lane < 32; ++lane) {
      std::array<double, 4> sums{};
      for (int i = 0; i < 4; ++i) {
        sums[i] = kSum.decode((*lanes[lane])[c[i]]);
        for (int k = 0; k < 8 * packed; ++k)
          sums[i] += rows[lane / 4 + i / 2 * 8][k] * columns[lane % 4 * 2 + i % 2][k];
      }
      for (int i = 0; i < 4; ++i)
        (*lanes[lane])[d[i]] = kSum.encode(sums[i]);
    }
  };
}

} // namespace

WarpStep decodeCollective(Statement &statement) {
  if (statement.name == "shfl")
    return decodeShuffle(statement);
  if (statement.name == "mma")
    return decodeProduct(statement);
  return {};
}

} // namespace opweave::simulator
