#include "Files.h"
#include "ThreadPool.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace opweave::runtime {
namespace {

std::string firstLineOf(const std::string &path) {
  std::string line;
  File(path).readLine(line);
  return line;
}

/// Whole cores, rounded up, for a quota and a period. "max" and -1 mean no limit.
size_t quotaIn(const std::string &text) {
  char *rest = nullptr;
  int64_t quota = std::strtoll(text.c_str(), &rest, 10), period = std::strtoll(rest, nullptr, 10);
  return quota > 0 && period > 0 ? (quota + period - 1) / period : SIZE_MAX;
}

size_t cgroupQuota() {
  size_t limit = quotaIn(firstLineOf("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") + " " +
                         firstLineOf("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  // Under cgroup v2, every ancestor's limit applies.
  File groups("/proc/self/cgroup");
  for (std::string line; groups.readLine(line);) {
    if (!line.starts_with("0::"))
      continue;
    std::string group = line.substr(3) + "/";
    for (size_t end = 0; (end = group.find('/', end)) != group.npos; ++end)
      limit = std::min(limit,
                       quotaIn(firstLineOf("/sys/fs/cgroup" + group.substr(0, end) + "/cpu.max")));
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
