#include "TeamSize.h"

#include "Skeletons.h"

namespace opweave::gpu {
namespace {

/// Each thread of a team should have this many elements, and no more than the second.
constexpr int64_t kElementsPerThread = 8, kMaxElementsPerThread = 4096;
/// Rows side by side, whose loads together fill the sectors of memory that they touch.
constexpr int64_t kMinRowsAcross = 16;
/// Fill a core, so that it can hide the latency of memory.
constexpr int64_t kThreadsPerCore = 1024;

} // namespace

int64_t teamSizeFor(int64_t count) {
  return static_cast<int64_t>(llvm::bit_ceil<uint64_t>(std::clamp<int64_t>(count, 1, kThreads)));
}

int64_t teamSizeFor(const Target &target, int64_t rows, int64_t length, bool isWithinRows) {
  int64_t most = teamSizeFor(length / kElementsPerThread);
  if (isWithinRows)
    return most;
  int64_t wanted = std::max(target.cores * kThreadsPerCore / std::max<int64_t>(rows, 1),
                            length / kMaxElementsPerThread);
  return std::min(
      {most, teamSizeFor(wanted), kThreads / std::min(teamSizeFor(rows), kMinRowsAcross)});
}

} // namespace opweave::gpu
