#pragma once

#include <atomic>
#include <span>

namespace opweave::runtime {

/// Weights start as pages of the artifact's file, so the first result comes quickly. Those are
/// small, and streaming through them misses the TLB. So a model that keeps running gets a copy on
/// huge pages, at the same addresses.
class HugeWeights {
public:
  /// Any number of threads may call it, also while others read the weights.
  void countRun(std::span<const char> weights);

private:
  std::atomic<int> runs = 0;
};

} // namespace opweave::runtime
