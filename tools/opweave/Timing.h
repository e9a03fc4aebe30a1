#pragma once

#include "opweave/Runtime/Session.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace opweave::cli {

/// The share of a measurement's time that goes before it, to warm caches and clocks.
inline constexpr double kWarmUpShare = 0.1;

double quantile(std::vector<double> values, double share);

/// The time of each call, in milliseconds.
std::vector<double> timeCalls(double seconds, llvm::function_ref<void()> call);

/// Each kernel with its median time.
std::vector<opweave_kernel_profile> profileKernels(Session &session, double seconds,
                                                   llvm::function_ref<void()> runOnce);

} // namespace opweave::cli
