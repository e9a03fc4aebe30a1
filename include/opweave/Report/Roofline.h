#pragma once

#include <algorithm>
#include <cstdint>

namespace opweave::cpu {
struct Target;
} // namespace opweave::cpu

namespace opweave::facts {

/// A target's description has no clock, so estimates assume this one.
inline constexpr double kNominalGigahertz = 3;

/// A kernel takes as long as its arithmetic at the peak rate, or as its bytes at the bandwidth.
struct Roofline {
  static Roofline of(const cpu::Target &target, int64_t threads = 1,
                     double gigahertz = kNominalGigahertz);

  double milliseconds(int64_t flops, int64_t bytes) const {
    return std::max(static_cast<double>(flops) / gflops,
                    static_cast<double>(bytes) / gbytesPerSecond) /
           1e6;
  }

  int64_t threads;
  double gigahertz, gflops, gbytesPerSecond;
  /// The threads and the clock matter only for "cpu".
  const char *target = "cpu";
};

/// The clock of the core that this thread runs on. It takes some milliseconds.
double measureGigahertz();

} // namespace opweave::facts
