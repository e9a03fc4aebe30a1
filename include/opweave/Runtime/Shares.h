#pragma once

#include <cstdint>

namespace opweave::runtime {

/// A thread whose share of a kernel is at most this many tasks runs them in one call, so that they
/// can prepare their input together.
inline constexpr int64_t kMostTasksInOneBite = 4;
/// It does so with any share of a kernel that has at most this many.
inline constexpr int64_t kMostTasksInWholeShares = 32;

} // namespace opweave::runtime
