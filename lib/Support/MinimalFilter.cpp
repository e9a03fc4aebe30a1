#include "opweave/Support/MinimalFilter.h"

#include <cmath>
#include <numbers>

namespace opweave {
namespace {

std::vector<double> finitePointsOf(const MinimalFilter &filter) {
  std::vector<double> points{0};
  for (double point : filter.pairs())
    points.insert(points.end(), {point, -point});
  return points;
}

/// Gives a point the factors of its reciprocal, in reverse, so that the two can share products.
double scaleAt(double point, int64_t taps) {
  return point != 0 && std::abs(point) < 1 ? std::pow(std::abs(point), 1 - taps) : 1;
}

} // namespace

std::vector<MinimalFilter> MinimalFilter::choicesFor(int64_t taps, int64_t maxPoints,
                                                     bool isExact) {
  if (taps == 1)
    return {{1, 1, isExact}};
  std::vector<MinimalFilter> choices;
  for (int64_t points = 4; points <= maxPoints; points += 2)
    if (points > taps)
      choices.push_back({points - taps + 1, taps, isExact});
  return choices;
}

// Reciprocals near 1 have half the error of the usual 1 and 2, and these have exact squares.
std::vector<double> MinimalFilter::pairs() const {
  if (points() == 8)
    return {1, 2, 0.5};
  if (points() == 6 && isExact)
    return {1, 2};
  if (points() == 6)
    return {std::numbers::sqrt2, 1 / std::numbers::sqrt2};
  return points() == 4 ? std::vector<double>{1} : std::vector<double>();
}

double MinimalFilter::tapFactor(int64_t point, int64_t tap) const {
  std::vector<double> finite = finitePointsOf(*this);
  if (point == std::ssize(finite))
    return tap == taps - 1;
  return std::pow(finite[point], tap) * scaleAt(finite[point], taps);
}

double MinimalFilter::productFactor(int64_t output, int64_t point) const {
  std::vector<double> finite = finitePointsOf(*this);
  if (point == std::ssize(finite))
    return static_cast<double>(output == outputs - 1 ? gain() : 0);
  double factor =
      static_cast<double>(gain()) * std::pow(finite[point], output) / scaleAt(finite[point], taps);
  for (double other : finite)
    factor /= other == finite[point] ? 1 : finite[point] - other;
  return factor;
}

std::vector<double> MinimalFilter::vanishingAtPairs(int64_t skipped) const {
  std::vector<double> coefficients{1}, roots = pairs();
  for (int64_t pair = 0; pair < std::ssize(roots); ++pair) {
    if (pair == skipped)
      continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t i = 0; i + 1 < coefficients.size(); ++i)
      coefficients[i] -= roots[pair] * roots[pair] * coefficients[i + 1];
  }
  return coefficients;
}

} // namespace opweave
