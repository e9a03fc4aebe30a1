#pragma once

#include <cstdint>
#include <cstdlib>
#include <random>
#include <vector>

namespace opweave::test {

/// Tests draw their cases from consecutive seeds, starting here. OPWEAVE_SEED picks other cases.
inline uint64_t firstSeed() {
  const char *text = std::getenv("OPWEAVE_SEED");
  return text ? std::strtoull(text, nullptr, 10) : 0;
}

/// Avoids the standard distributions, whose results differ between libraries.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  /// Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }

  template <typename T = int64_t>
  T pick(const std::vector<T> &choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  std::vector<int64_t> permutation(int64_t length) {
    std::vector<int64_t> order;
    for (int64_t i = 0; i < length; ++i)
      order.insert(order.begin() + between(0, i), i);
    return order;
  }

private:
  std::mt19937_64 engine;
};

} // namespace opweave::test
