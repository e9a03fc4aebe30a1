#include "opweave/Report/Roofline.h"

#include "opweave/Codegen/Device.h"

#include <chrono>

namespace opweave::facts {
namespace {

/// Between what one core gets from its last cache and from memory.
constexpr double kBytesPerCycle = 16;

} // namespace

Roofline Roofline::of(const cpu::Target &target, int64_t threads, double gigahertz) {
  if (target.device)
    return {threads, gigahertz, target.device->gflops, target.device->gbytesPerSecond,
            target.device->api == artifact::Api::Cuda ? "cuda" : "vulkan"};
  bool hasFma = !target.triple.starts_with("x86") || llvm::is_contained(target.features, "fma");
  int64_t flopsPerCycle = target.lanesOf(kFloat32) * target.fmaPipes * (hasFma ? 2 : 1);
  double cycles = gigahertz * static_cast<double>(threads);
  return {threads, gigahertz, cycles * static_cast<double>(flopsPerCycle), cycles * kBytesPerCycle};
}

double measureGigahertz() {
  constexpr int kTrials = 20, kSteps = 1 << 20;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    uint64_t sum = 0, step = 1;
    auto start = std::chrono::steady_clock::now();
    // Each addition waits a cycle for the last, and the barrier keeps the compiler from merging
    // them.
#pragma GCC unroll 16
    for (int i = 0; i < kSteps; ++i) {
      sum += step;
      asm volatile("" : "+r"(sum), "+r"(step));
    }
    std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, kSteps / time.count());
  }
  return best;
}

} // namespace opweave::facts
