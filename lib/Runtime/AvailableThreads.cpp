#include "ThreadPool.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

namespace opweave::runtime {
namespace {

/// Whole cores, rounded up. "max" and -1 mean no limit.
size_t quotaIn(std::istream &quotaFile, std::istream &periodFile) {
  int64_t quota = 0, period = 0;
  quotaFile >> quota;
  periodFile >> period;
  return quota > 0 && period > 0 ? (quota + period - 1) / period : SIZE_MAX;
}

size_t cgroupQuota() {
  std::ifstream quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  size_t limit = quotaIn(quota, period);
  // Under cgroup v2, every ancestor's limit applies.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::"))
      continue;
    std::filesystem::path folder = "/sys/fs/cgroup";
    for (const std::filesystem::path &part : std::filesystem::path("." + line.substr(3))) {
      folder /= part;
      std::ifstream both(folder / "cpu.max");
      limit = std::min(limit, quotaIn(both, both));
    }
  }
  return limit;
}

} // namespace

size_t availableThreads() {
  cpu_set_t mask;
  size_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                     ? CPU_COUNT(&mask)
                     : std::thread::hardware_concurrency();
  return std::max<size_t>(std::min(cores, cgroupQuota()), 1);
}

} // namespace opweave::runtime
