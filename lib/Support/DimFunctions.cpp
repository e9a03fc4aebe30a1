// Division, min, max and broadcast of Dims, each simplified as far as bounds allow.
#include "DimText.h"
#include "opweave/Support/Limits.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace opweave {
namespace {

using Kind = Dim::Kind;
using llvm::divideFloorSigned;

Dim makeAtom(Kind kind, const Dim &lhs, const Dim &rhs) {
  std::string first = lhs.str(), second = rhs.str();
  if (kind != Kind::FloorDiv && second < first)
    return makeAtom(kind, rhs, lhs);
  std::string text = std::string(functionName(kind)) + "(" + first + ", " + second + ")";
  if (text.size() > limits::kSizeTextLength)
    throw limits::LongSize();
  return Dim(std::make_shared<const Dim::Atom>(Dim::Atom{kind, text, lhs, rhs}));
}

/// `dividend` is `quotient * divisor + remainder`.
struct Division {
  Dim quotient, remainder;
};

std::optional<Dim> divideTerm(Dim::Term term, const Dim::Term &divisor) {
  // Dividing the lowest number by -1 would trap.
  if (term.coefficient == std::numeric_limits<int64_t>::min() ||
      term.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const Dim::AtomRef &factor : divisor.factors) {
    auto found = std::ranges::find(term.factors, factor->text, &Dim::Atom::text);
    if (found == term.factors.end())
      return std::nullopt;
    term.factors.erase(found);
  }
  return Dim(term);
}

Division dividePolynomial(Dim dividend, const Dim &divisor) {
  Dim::Term leading = divisor.isConstant() ? Dim::Term{divisor.constant(), {}} : divisor.terms()[0];
  Division result;
  while (!dividend.isConstant()) {
    Dim::Term term = dividend.terms()[0];
    if (std::optional<Dim> part = divideTerm(term, leading)) {
      result.quotient = result.quotient + *part;
      dividend = dividend - *part * divisor;
    } else {
      result.remainder = result.remainder + Dim(term);
      dividend = dividend - Dim(term);
    }
  }
  int64_t whole =
      divisor.isConstant() ? divideFloorSigned(dividend.constant(), divisor.constant()) : 0;
  return {result.quotient + whole, result.remainder + dividend - divisor * whole};
}

bool isBelow(const Dim &value, const Dim &limit) {
  return isNonNegative(value) && isNonNegative(limit - 1 - value);
}

/// Divides what no term of which is a multiple of `divisor`.
Dim divideRemainder(const Dim &value, int64_t divisor) {
  Interval bounds = boundsOf(value);
  if (divideFloorSigned(bounds.low, divisor) == divideFloorSigned(bounds.high, divisor))
    return divideFloorSigned(bounds.low, divisor);

  // (8x + r) / 16 -> x / 2 where r < 8. This is what keeps a vector's lanes in one block.
  std::set<int64_t, std::greater<>> commonFactors;
  for (const Dim::Term &term : value.terms())
    commonFactors.insert(std::gcd(term.coefficient, divisor));
  for (int64_t factor : commonFactors) {
    if (factor == 1)
      break;
    Division split = dividePolynomial(value, factor);
    if (isBelow(split.remainder, factor))
      return floorDiv(split.quotient, divisor / factor);
  }

  // -x / 7 -> -((x + 6) / 7), so that rounding up has one form.
  if (std::ranges::all_of(value.terms(), [](const Dim::Term &t) { return t.coefficient < 0; }))
    return floorDiv(divisor - 1 - value, divisor) * -1;

  // (x / 2 + c) / 3 -> (x + 2c) / 6
  Dim withoutConstant = value - value.constant();
  const Dim::Atom *inner = withoutConstant.asAtom();
  if (inner && inner->kind == Kind::FloorDiv && inner->rhs.isConstant())
    return floorDiv(inner->lhs + inner->rhs * value.constant(), inner->rhs * divisor);
  return makeAtom(Kind::FloorDiv, value, divisor);
}

/// Whether `value` is `part`, or the function `kind` of it and others.
bool absorbs(Kind kind, const Dim &value, const Dim &part) {
  const Dim::Atom *atom = value.asAtom();
  return value == part || (atom && atom->kind == kind &&
                           (absorbs(kind, atom->lhs, part) || absorbs(kind, atom->rhs, part)));
}

} // namespace

Dim floorDiv(const Dim &dividend, const Dim &divisor) {
  if (divisor == 0 || divisor == 1)
    return dividend;
  if (divisor.isConstant() && divisor.constant() < 0)
    return floorDiv(dividend * -1, divisor * -1);
  if (dividend.isConstant() && divisor.isConstant())
    return divideFloorSigned(dividend.constant(), divisor.constant());
  auto [quotient, remainder] = dividePolynomial(dividend, divisor);
  if (remainder == 0 || isBelow(remainder, divisor))
    return quotient;
  if (divisor.isConstant())
    return quotient + divideRemainder(remainder, divisor.constant());
  return makeAtom(Kind::FloorDiv, dividend, divisor);
}

Dim Dim::apply(Kind kind, const Dim &lhs, const Dim &rhs) {
  if (kind == Kind::FloorDiv)
    return floorDiv(lhs, rhs);
  if (absorbs(kind, lhs, rhs))
    return lhs;
  if (absorbs(kind, rhs, lhs))
    return rhs;
  if (kind == Kind::Broadcast) {
    if (lhs == 1 || (rhs.isConstant() && rhs != 1))
      return rhs;
    return rhs == 1 || lhs.isConstant() ? lhs : makeAtom(kind, lhs, rhs);
  }
  if (isNonNegative(lhs - rhs))
    return kind == Kind::Max ? lhs : rhs;
  if (isNonNegative(rhs - lhs))
    return kind == Kind::Max ? rhs : lhs;
  return makeAtom(kind, lhs, rhs);
}

} // namespace opweave
