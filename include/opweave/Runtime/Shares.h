#pragma once

#include <cstdint>

namespace opweave::runtime {

/// A thread whose share of a kernel is at most this many tasks runs them in one call, so that they
/// can prepare their input together.
inline constexpr int64_t kMostTasksInOneBite = 4;

} // namespace opweave::runtime
