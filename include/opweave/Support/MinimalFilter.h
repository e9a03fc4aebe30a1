#pragma once

#include <cstdint>
#include <vector>

namespace opweave {

/// Winograd's F(outputs, taps) along one axis: neighbouring outputs of a filter from one product at
/// each of `points()`, where the definition needs `outputs * taps`. The points are 0, then pairs
/// +p and -p, then infinity. F(1, 1) has only the first, and changes nothing.
struct MinimalFilter {
  int64_t outputs = 1, taps = 1;
  /// Whether all its factors are integers. Its outputs are then `gain()` times too large.
  bool isExact = false;

  /// By rising size. Each further pair of points makes the error about three times larger, and 8
  /// are the most.
  static std::vector<MinimalFilter> choicesFor(int64_t taps, int64_t maxPoints,
                                               bool isExact = false);

  /// Also the number of inputs that it reads.
  int64_t points() const { return outputs + taps - 1; }
  int64_t gain() const { return !isExact || points() == 1 ? 1 : points() == 4 ? 2 : 24; }
  /// The positive point of each pair.
  std::vector<double> pairs() const;

  /// The share of a tap in the weight of a point, a multiple of the filter's polynomial there.
  double tapFactor(int64_t point, int64_t tap) const;
  /// The share of a point's product in an output.
  double productFactor(int64_t output, int64_t point) const;
  /// The coefficients, lowest first, of the polynomial in x^2 whose roots are all pairs but one.
  /// They are the shares of the inputs. `skipped` may be -1.
  std::vector<double> vanishingAtPairs(int64_t skipped) const;
};

} // namespace opweave
