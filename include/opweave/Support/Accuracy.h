#pragma once

#include "opweave/Support/HostTensor.h"

namespace opweave {

inline constexpr double kMaxRelativeError = 1e-4;

/// Two units in the last place: results that agree in float32 may round apart.
inline constexpr double kMaxFloat16Error = 2e-3, kMaxBFloat16Error = 1.6e-2;

struct Difference {
  /// The L2 norm of the error over that of the reference, counting finite elements.
  double relativeError = 0;
  /// Elements that must be equal and are not: integers, booleans, NaN and Inf.
  int64_t mismatches = 0;
  double limit = kMaxRelativeError;
  /// Whether the limit is what the ties in quantizing explain.
  bool isDueToTies = false;

  bool meetsContract() const { return mismatches == 0 && relativeError <= limit; }
};

/// Throws if the types or shapes differ.
Difference compare(const HostTensor &actual, const HostTensor &reference);

} // namespace opweave
