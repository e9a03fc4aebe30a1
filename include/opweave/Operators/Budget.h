#pragma once

#include <cstdint>

namespace opweave::ops {

/// Counts the ops that this thread builds while it lives. Nested loops, definitions and recurrent
/// layers each multiply what is inside them, so no limit on one of them bounds the whole.
class Budget {
public:
  explicit Budget(int64_t nodeCount);
  Budget(const Budget &) = delete;
  Budget &operator=(const Budget &) = delete;
  ~Budget();

  bool isSpent() const { return spent > limit; }

  /// Throws `Unsupported` once the budget is spent. Without a budget, it does nothing.
  static void spend(int64_t ops = 1);
  /// Whether there is still room for unrolling that is not needed.
  static bool isAmple();

private:
  int64_t limit, spent = 0;
  Budget *outer;
};

} // namespace opweave::ops
