// What can be proven about the value of a Dim.
#include "opweave/Support/Dim.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>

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

/// Finds `x - c * (x / c)` in `dim`: bounding its two terms apart would lose that it is below c.
std::optional<Interval> boundsWithRemainder(const Dim &dim) {
  for (const Dim::Term &term : dim.terms()) {
    const Dim::Atom &atom = *term.factors[0];
    if (term.factors.size() != 1 || atom.kind != Dim::Kind::FloorDiv || !atom.rhs.isConstant() ||
        term.coefficient % atom.rhs.constant() != 0)
      continue;
    int64_t times = -term.coefficient / atom.rhs.constant();
    Dim rest = dim - Dim(term) - atom.lhs * times;
    if (rest.terms().size() + 1 < dim.terms().size())
      return boundsOf(rest) + Interval{times, times} * Interval{0, atom.rhs.constant() - 1};
  }
  return std::nullopt;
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
  return {std::max(sum.low, tighter.low), std::min(sum.high, tighter.high)};
}

bool isNonNegative(const Dim &dim) {
  if (boundsOf(dim).low >= 0)
    return true;
  // Intervals forget that a variable is below a symbolic extent, so try it at its worst value.
  for (const Dim::Term &term : dim.terms())
    for (const Dim::AtomRef &atom : term.factors) {
      if (term.coefficient > 0 || atom->kind != Dim::Kind::Variable)
        continue;
      std::optional<Dim> stride = dim.strideAlong(Dim(atom));
      if (stride && boundsOf(*stride).high <= 0)
        return isNonNegative(dim + *stride * (atom->lhs - 1 - Dim(atom)));
    }
  return false;
}

} // namespace opweave
