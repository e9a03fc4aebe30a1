#include "Timing.h"

#include "llvm/ADT/STLExtras.h"

#include <chrono>

namespace opweave::cli {
namespace {

constexpr size_t kMinRuns = 5, kMaxRuns = 100'000;
/// Rates divide by a kernel's time.
constexpr double kMinSeconds = 1e-9;

} // namespace

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

std::vector<double> timeCalls(double seconds, llvm::function_ref<void()> call) {
  std::vector<double> times;
  double total = 0;
  while (times.size() < kMinRuns || (total < seconds * 1e3 && times.size() < kMaxRuns)) {
    auto start = std::chrono::steady_clock::now();
    call();
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
    total += times.back();
  }
  return times;
}

std::vector<opweave_kernel_profile> profileKernels(Session &session, double seconds,
                                                   llvm::function_ref<void()> runOnce) {
  std::vector<opweave_kernel_profile> profile(opweave_model_kernel_count(session.model.get()));
  std::vector<std::vector<double>> samples(profile.size());
  opweave_context_profile(session.context.get(), profile.data());
  timeCalls(seconds, [&] {
    runOnce();
    for (auto [times, kernel] : llvm::zip(samples, profile))
      times.push_back(kernel.seconds);
  });
  opweave_context_profile(session.context.get(), nullptr);
  for (auto [times, kernel] : llvm::zip(samples, profile))
    kernel.seconds = std::max(quantile(times, 0.5), kMinSeconds);
  return profile;
}

} // namespace opweave::cli
