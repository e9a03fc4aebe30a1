#include "opweave/Support/Accuracy.h"

#include "opweave/Support/Encodings.h"
#include "opweave/Support/Error.h"

#include <cmath>

namespace opweave {

Difference compare(const HostTensor &actual, const HostTensor &reference) {
  if (actual.type() != reference.type() || actual.shape() != reference.shape())
    fail("the result is {}, and the reference is {}", actual.describe(), reference.describe());
  Difference difference;
  if (actual.type() == kFloat16)
    difference.limit = kMaxFloat16Error;
  if (actual.type() == kBFloat16)
    difference.limit = kMaxBFloat16Error;
  if (!actual.type().isFloat() && !actual.type().isEncoded()) {
    std::vector<int64_t> got = actual.values<int64_t>(), wanted = reference.values<int64_t>();
    for (size_t i = 0; i < got.size(); ++i)
      difference.mismatches += got[i] != wanted[i];
    return difference;
  }
  std::vector<double> got = actual.values<double>(), wanted = reference.values<double>();
  double squaredError = 0, squaredNorm = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(wanted[i])) {
      squaredError += (got[i] - wanted[i]) * (got[i] - wanted[i]);
      squaredNorm += wanted[i] * wanted[i];
    } else if (got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i]))) {
      ++difference.mismatches;
    }
  }
  difference.relativeError = squaredError == 0 ? 0 : std::sqrt(squaredError / squaredNorm);
  return difference;
}

} // namespace opweave
