#include "opweave/Operators/Random.h"

#include "opweave/Operators/ControlFlow.h"
#include "opweave/Runtime/RandomSymbols.h"
#include "opweave/Support/Error.h"

#include <numbers>

namespace opweave::ops {
namespace {

// The constants of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
constexpr int kRounds = 10;
constexpr std::array<double, 2> kMultipliers{0xD2511F53, 0xCD9E8D57},
    kKeySteps{0x9E3779B9, 0xBB67AE85};

Tensor word(Tensor state, int64_t position) { return reshape(take(state, 0, position, 1), {}); }
Tensor lowHalf(Tensor x) { return x & 0xffffffff; }
Tensor highHalf(Tensor x) { return x >> 32; }

/// The state's 128-bit counter plus `steps`, as four words.
std::vector<Tensor> advanced(Tensor state, Tensor steps) {
  auto half = [&](int64_t first) { return word(state, first) | (word(state, first + 1) << 32); };
  Tensor low = half(0) + steps, high = half(2) + cast(low < steps, kUInt64);
  return {lowHalf(low), highHalf(low), lowHalf(high), highHalf(high)};
}

} // namespace

std::pair<Tensor, Tensor> philox(Tensor state, const Shape &shape) {
  if (state.element() != kUInt32 || product(state.shape()) != 6)
    fail("the state must be six uint32, and is {}", state.type().describe());
  Graph &graph = state.graph();
  // Words stay 64 bits wide, as their products are, so that lanes are never repacked.
  Tensor words = cast(reshape(state, {6}), kUInt64),
         positions = cast(graph.iota(product(shape)), kUInt64);
  // Each element computes its whole block. That repeats work, but never leaves the registers.
  std::vector<Tensor> c = advanced(words, positions >> 2);
  for (int round = 0; round < kRounds; ++round) {
    auto key = [&](int i) { return word(words, 4 + i) + words.like(kKeySteps[i]) * round; };
    Tensor first = lowHalf(c[0]) * kMultipliers[0], second = lowHalf(c[2]) * kMultipliers[1];
    c = {highHalf(second) ^ c[1] ^ key(0), second, highHalf(first) ^ c[3] ^ key(1), first};
  }
  Tensor lane = positions & 3, isOdd = equal(lane & 1, 1);
  Tensor output = where(lane < 2, where(isOdd, c[1], c[0]), where(isOdd, c[3], c[2]));

  std::vector<Tensor> next = advanced(words, positions.likeSize(ceilDiv(product(shape), 4)));
  Tensor nextState = words, slots = graph.iota(6);
  for (auto [i, value] : llvm::enumerate(next))
    nextState = where(equal(slots, static_cast<double>(i)), value, nextState);
  return {reshape(cast(output, kUInt32), shape), reshape(cast(nextState, kUInt32), state.shape())};
}

Tensor RandomSource::words(const Shape &shape) {
  // The counter's first word numbers the blocks, and the others tell runs, draws and turns apart.
  std::vector<int64_t> state{
      0, 0, draws++, 0, static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32)};
  Tensor turns = graph.size(0);
  for (Tensor turn : enclosingTurns(graph))
    turns = turns * kKeySteps[0] + turn;
  Tensor mixed = graph.vector(kUInt32, state);
  auto mixIn = [&](int position, Tensor value) {
    mixed = where(equal(graph.iota(6), position), mixed ^ cast(value, kUInt32), mixed);
  };
  mixIn(1, graph.size(Dim::symbol(artifact::kRunSymbol)));
  mixIn(3, turns);
  if (!isSeeded)
    mixIn(4, graph.size(Dim::symbol(artifact::kSeedSymbol)));
  return philox(mixed, shape).first;
}

Tensor RandomSource::uniform(const Shape &shape, ElementType type) {
  if (type != kFloat64)
    return cast(words(shape) >> 8, kFloat32) * 0x1p-24;
  Tensor high = cast(words(shape), kFloat64) * 0x1p-32;
  return high + cast(words(shape) >> 11, kFloat64) * 0x1p-53;
}

// Box and Muller's transform.
Tensor RandomSource::normal(const Shape &shape, ElementType type) {
  Tensor radius = sqrt(-2 * log(1 - uniform(shape, type)));
  return radius * cos(uniform(shape, type) * (2 * std::numbers::pi));
}

Tensor RandomSource::categorical(Tensor logits, int64_t count) {
  Tensor weights = exp(logits - reduce(weave::Function::Max, logits, {1}));
  Tensor ends = cumulative(weave::Function::Add, weights, 1, false, false);
  Tensor points =
      uniform({logits.size(0), count}, logits.element()) * take(ends, 1, ends.size(1) - 1, 1);
  return squeeze(sum(cast(unsqueeze(ends, {1}) <= unsqueeze(points, {2}), kInt32), {2}), {2});
}

} // namespace opweave::ops
