// What can be proven about the value of a Dim.
#include "opweave/Support/Dim.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <numeric>

namespace opweave {
namespace {

constexpr int64_t kInfinity = Interval::kInfinity;

bool isInfinite(int64_t bound) { return bound >= kInfinity || bound <= -kInfinity; }

int64_t saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, -kInfinity, kInfinity));
}

Interval operator+(Interval a, Interval b) {
  return {std::min(a.low, b.low) <= -kInfinity ? -kInfinity : saturate(__int128{a.low} + b.low),
          std::max(a.high, b.high) >= kInfinity ? kInfinity : saturate(__int128{a.high} + b.high)};
}

Interval operator*(Interval a, Interval b) {
  auto [low, high] =
      std::minmax({saturate(__int128{a.low} * b.low), saturate(__int128{a.low} * b.high),
                   saturate(__int128{a.high} * b.low), saturate(__int128{a.high} * b.high)});
  return {low, high};
}

Interval boundsOfAtom(const Dim::Atom &atom) {
  Interval a = boundsOf(atom.lhs), b = boundsOf(atom.rhs);
  switch (atom.kind) {
  case Dim::Kind::Variable:
    return {0, isInfinite(a.high) ? kInfinity : std::max<int64_t>(a.high - 1, 0)};
  case Dim::Kind::Min:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case Dim::Kind::Max:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case Dim::Kind::FloorDiv: {
    if (!atom.rhs.isConstant())
      return {std::min<int64_t>(a.low, 0), std::max<int64_t>(a.high, 0)};
    auto divide = [&](int64_t bound) {
      return isInfinite(bound) ? bound : llvm::divideFloorSigned(bound, b.low);
    };
    return {divide(a.low), divide(a.high)};
  }
  default:
    return {0, kInfinity};
  }
}

bool isQuotient(const Dim::Term &term) {
  return term.factors.size() == 1 && term.factors[0]->kind == Dim::Kind::FloorDiv &&
         term.factors[0]->rhs.isConstant();
}

/// Finds `x - c * (x / c)` in `dim`: bounding its two terms apart would lose that it is below c.
std::optional<Interval> boundsWithRemainder(const Dim &dim) {
  for (const Dim::Term &term : dim.terms()) {
    const Dim::Atom &atom = *term.factors[0];
    if (!isQuotient(term) || term.coefficient % atom.rhs.constant() != 0)
      continue;
    int64_t times = -term.coefficient / atom.rhs.constant();
    Dim rest = dim - Dim(term) - atom.lhs * times;
    if (rest.terms().size() + 1 < dim.terms().size())
      return boundsOf(rest) + Interval{times, times} * Interval{0, atom.rhs.constant() - 1};
  }
  return std::nullopt;
}

/// Writes each `x / c` as `(x - r) / c`, so that the symbols cancel in `x / 4 - 7 * (x / 28)`.
std::optional<Interval> boundsWithoutRounding(const Dim &dim) {
  // Far below what could overflow.
  constexpr int64_t kMaxNumber = 1 << 20;
  auto isSmall = [](const Dim &value) {
    return std::abs(value.constant()) < kMaxNumber &&
           std::ranges::all_of(
               value.terms(),
               [](const Dim::Term &term) { return std::abs(term.coefficient) < kMaxNumber; });
  };
  int64_t scale = 1;
  for (const Dim::Term &term : dim.terms())
    if (isQuotient(term)) {
      const Dim::Atom &atom = *term.factors[0];
      if (!isSmall(atom.lhs) || std::max(scale, atom.rhs.constant()) >= kMaxNumber)
        return std::nullopt;
      scale = std::lcm(scale, atom.rhs.constant());
    }
  if (scale == 1 || scale >= kMaxNumber || !isSmall(dim))
    return std::nullopt;
  Dim exact = dim.constant() * scale;
  Interval rounding{0, 0};
  for (const Dim::Term &term : dim.terms()) {
    if (!isQuotient(term)) {
      exact = exact + Dim(term) * scale;
      continue;
    }
    int64_t divisor = term.factors[0]->rhs.constant(), times = term.coefficient * (scale / divisor);
    exact = exact + term.factors[0]->lhs * times;
    rounding = rounding + Interval{-times, -times} * Interval{0, divisor - 1};
  }
  Interval scaled = boundsOf(exact) + rounding;
  return Interval{isInfinite(scaled.low) ? scaled.low : llvm::divideCeilSigned(scaled.low, scale),
                  isInfinite(scaled.high) ? scaled.high
                                          : llvm::divideFloorSigned(scaled.high, scale)};
}

/// Tries each argument of a minimum or maximum in its place, for up to `choices` of those.
bool isNonNegativeByCases(const Dim &dim, int choices) {
  for (const Dim::Term &term : dim.terms()) {
    const Dim::Atom &atom = *term.factors[0];
    if (choices == 0 || term.factors.size() != 1 ||
        (atom.kind != Dim::Kind::Min && atom.kind != Dim::Kind::Max))
      continue;
    auto holdsWith = [&](const Dim &argument) {
      Dim chosen = dim - Dim(term) + argument * term.coefficient;
      return boundsOf(chosen).low >= 0 || isNonNegativeByCases(chosen, choices - 1);
    };
    // The term is either the larger of its two cases, or the smaller.
    return (atom.kind == Dim::Kind::Max) == (term.coefficient > 0)
               ? holdsWith(atom.lhs) || holdsWith(atom.rhs)
               : holdsWith(atom.lhs) && holdsWith(atom.rhs);
  }
  return false;
}

} // namespace

Interval boundsOf(const Dim &dim) {
  Interval sum{dim.constant(), dim.constant()};
  for (const Dim::Term &term : dim.terms()) {
    Interval value{term.coefficient, term.coefficient};
    for (const Dim::AtomRef &atom : term.factors)
      value = value * boundsOfAtom(*atom);
    sum = sum + value;
  }
  Interval tighter = boundsWithRemainder(dim).value_or(sum);
  if (isInfinite(tighter.low) && isInfinite(tighter.high))
    tighter = boundsWithoutRounding(dim).value_or(tighter);
  return {std::max(sum.low, tighter.low), std::min(sum.high, tighter.high)};
}

bool isNonNegative(const Dim &dim) {
  Interval bounds = boundsOf(dim);
  if (bounds.low >= 0 || bounds.high < 0)
    return bounds.low >= 0;
  // Intervals forget that a variable is below a symbolic extent, so try it at its worst value.
  for (const Dim::Term &term : dim.terms())
    for (const Dim::AtomRef &atom : term.factors) {
      if (term.coefficient > 0 || atom->kind != Dim::Kind::Variable)
        continue;
      std::optional<Dim> stride = dim.strideAlong(Dim(atom));
      if (stride && boundsOf(*stride).high <= 0)
        return isNonNegative(dim + *stride * (atom->lhs - 1 - Dim(atom)));
    }
  return isNonNegativeByCases(dim, 2);
}

} // namespace opweave
