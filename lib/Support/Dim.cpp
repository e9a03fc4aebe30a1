// The ring operations and the structure of a Dim. DimFunctions.cpp has division, min and max.
#include "opweave/Support/Dim.h"

#include "opweave/Support/Limits.h"

#include <algorithm>

namespace opweave {
namespace {

constexpr int64_t kTypicalSize = 64;

int64_t checkedSum(int64_t lhs, int64_t rhs) {
  int64_t sum = 0;
  if (__builtin_add_overflow(lhs, rhs, &sum))
    fail("a size overflows 64 bits");
  return sum;
}

int64_t checkedProduct(int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  if (__builtin_mul_overflow(lhs, rhs, &result))
    fail("a size overflows 64 bits");
  return result;
}

/// Graded lexicographic order, which polynomial division needs in order to end.
int compareFactors(const Dim::Term &lhs, const Dim::Term &rhs) {
  if (lhs.factors.size() != rhs.factors.size())
    return lhs.factors.size() > rhs.factors.size() ? -1 : 1;
  for (size_t i = 0; i < lhs.factors.size(); ++i)
    if (int order = lhs.factors[i]->text.compare(rhs.factors[i]->text))
      return order;
  return 0;
}

/// A quotient of open sizes, such as the frames that a stride leaves of a sound, is an open size
/// like any other. It would be 0 or less if the sound itself were only of the typical size. So
/// to count the tiles of a size, divide its estimate.
Dim atTypicalSizes(const Dim &dim) {
  Dim sum = dim.constant();
  for (const Dim::Term &term : dim.terms()) {
    Dim value = term.coefficient;
    for (const Dim::AtomRef &atom : term.factors) {
      Dim factor = atom->isLeaf() ? kTypicalSize
                                  : Dim::apply(atom->kind, atTypicalSizes(atom->lhs),
                                               atTypicalSizes(atom->rhs));
      value = value * (atom->kind == Dim::Kind::FloorDiv ? max(factor, kTypicalSize) : factor);
    }
    sum = sum + value;
  }
  Interval bounds = boundsOf(dim);
  return std::max(std::min(sum.constant(), bounds.high), bounds.low);
}

} // namespace

Dim::Dim(const Term &term) {
  if (term.factors.empty() || term.coefficient == 0) {
    constantPart = term.coefficient;
    return;
  }
  termList.push_back(term);
  std::ranges::sort(termList[0].factors, {}, &Atom::text);
}

Dim Dim::symbol(const std::string &name) {
  return Dim(std::make_shared<const Atom>(Atom{Kind::Symbol, name, {}, {}}));
}

Dim Dim::variable(const std::string &name, const Dim &extent) {
  return Dim(std::make_shared<const Atom>(Atom{Kind::Variable, name, extent, {}}));
}

const Dim::Atom *Dim::asAtom() const {
  bool isAtom = constantPart == 0 && termList.size() == 1 && termList[0].coefficient == 1 &&
                termList[0].factors.size() == 1;
  return isAtom ? termList[0].factors[0].get() : nullptr;
}

bool Dim::isSymbol() const { return asAtom() && asAtom()->kind == Kind::Symbol; }

bool Dim::uses(const Dim &leaf) const {
  const Atom *wanted = leaf.asAtom();
  if (!wanted)
    return false;
  for (const Term &term : termList)
    for (const AtomRef &atom : term.factors)
      if (atom->isLeaf() ? atom->text == wanted->text
                         : atom->lhs.uses(leaf) || atom->rhs.uses(leaf))
        return true;
  return false;
}

Dim Dim::substitute(const std::function<std::optional<Dim>(const Atom &)> &replacement) const {
  Dim sum = constantPart;
  for (const Term &term : termList) {
    Dim value = term.coefficient;
    for (const AtomRef &atom : term.factors)
      value = value * (atom->isLeaf() ? replacement(*atom).value_or(Dim(atom))
                                      : apply(atom->kind, atom->lhs.substitute(replacement),
                                              atom->rhs.substitute(replacement)));
    sum = sum + value;
  }
  return sum;
}

Dim Dim::substitute(const Dim &leaf, const Dim &replacement) const {
  if (!uses(leaf))
    return *this;
  return substitute([&](const Atom &atom) {
    return atom.text == leaf.asAtom()->text ? std::optional(replacement) : std::nullopt;
  });
}

std::optional<Dim> Dim::strideAlong(const Dim &leaf) const {
  Dim stride;
  for (Term term : termList) {
    if (!Dim(term).uses(leaf))
      continue;
    auto found = std::ranges::find(term.factors, leaf.asAtom()->text, &Atom::text);
    if (found == term.factors.end())
      return std::nullopt;
    term.factors.erase(found);
    stride = stride + Dim(term);
  }
  return stride.uses(leaf) ? std::nullopt : std::optional(stride);
}

Dim Dim::partUsing(std::span<const Dim> leaves) const {
  Dim part;
  for (const Term &term : termList)
    if (std::ranges::any_of(leaves, [&](const Dim &leaf) { return Dim(term).uses(leaf); }))
      part = part + Dim(term);
  return part;
}

bool operator==(const Dim &lhs, const Dim &rhs) {
  return lhs.constantPart == rhs.constantPart &&
         std::ranges::equal(lhs.termList, rhs.termList, [](const auto &a, const auto &b) {
           return a.coefficient == b.coefficient && compareFactors(a, b) == 0;
         });
}

Dim operator+(const Dim &lhs, const Dim &rhs) {
  Dim sum = checkedSum(lhs.constantPart, rhs.constantPart);
  auto a = lhs.termList.begin(), b = rhs.termList.begin();
  while (a != lhs.termList.end() && b != rhs.termList.end()) {
    if (int order = compareFactors(*a, *b)) {
      sum.termList.push_back(order < 0 ? *a++ : *b++);
      continue;
    }
    if (int64_t coefficient = checkedSum(a->coefficient, b->coefficient))
      sum.termList.push_back({coefficient, a->factors});
    ++a;
    ++b;
  }
  sum.termList.insert(sum.termList.end(), a, lhs.termList.end());
  sum.termList.insert(sum.termList.end(), b, rhs.termList.end());
  return sum;
}

Dim operator*(const Dim &lhs, const Dim &rhs) {
  if (rhs.isConstant()) {
    if (rhs.constantPart == 0)
      return 0;
    Dim scaled = lhs;
    scaled.constantPart = checkedProduct(lhs.constantPart, rhs.constantPart);
    for (Dim::Term &term : scaled.termList)
      term.coefficient = checkedProduct(term.coefficient, rhs.constantPart);
    return scaled;
  }
  if (!lhs.isConstant() &&
      ((lhs.termList.size() + 1) * (rhs.termList.size() + 1) > limits::kSizeTerms ||
       lhs.termList[0].factors.size() + rhs.termList[0].factors.size() > limits::kSizeDegree))
    throw limits::LongSize();
  Dim sum = rhs * lhs.constantPart;
  for (const Dim::Term &a : lhs.termList) {
    sum = sum + Dim(a) * rhs.constantPart;
    for (Dim::Term b : rhs.termList) {
      b.coefficient = checkedProduct(a.coefficient, b.coefficient);
      b.factors.insert(b.factors.end(), a.factors.begin(), a.factors.end());
      sum = sum + Dim(b);
    }
  }
  return sum;
}

int64_t evaluate(const Dim &dim, const SymbolValues &values) {
  auto valueOf = [&](const Dim::Atom &atom) -> Dim {
    auto found = values.find(atom.text);
    if (found == values.end())
      fail("the size '{}' has no value", atom.text);
    return found->second;
  };
  return dim.isConstant() ? dim.constant() : dim.substitute(valueOf).constant();
}

std::vector<int64_t> evaluate(std::span<const Dim> dims, const SymbolValues &values) {
  std::vector<int64_t> result;
  for (const Dim &dim : dims)
    result.push_back(evaluate(dim, values));
  return result;
}

int64_t estimate(const Dim &dim) {
  try {
    return dim.isConstant() ? dim.constant() : atTypicalSizes(dim).constant();
  } catch (const Error &) {
    // A product of many symbols overflows at the typical size, and is simply large.
    return std::numeric_limits<int32_t>::max();
  }
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim &dim : dims)
    result = result * dim;
  return result;
}

bool isConstant(std::span<const Dim> dims) { return std::ranges::all_of(dims, &Dim::isConstant); }

Dim linearize(std::span<const Dim> index, std::span<const Dim> shape) {
  Dim position;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + index[axis];
  return position;
}

Index delinearize(Dim position, std::span<const Dim> shape) {
  Index index(shape.size());
  size_t outermost = 0;
  while (outermost < shape.size() && shape[outermost] == 1)
    ++outermost;
  for (size_t axis = shape.size(); axis-- > outermost;) {
    Dim outer = axis == outermost ? Dim(0) : floorDiv(position, shape[axis]);
    index[axis] = position - outer * shape[axis];
    position = outer;
  }
  return index;
}

Dim VariableSource::next(const Dim &extent) {
  return extent == 1 ? Dim(0) : Dim::variable(fmt::format("%{}", count++), extent);
}

Index VariableSource::next(std::span<const Dim> shape) {
  Index index;
  for (const Dim &extent : shape)
    index.push_back(next(extent));
  return index;
}

} // namespace opweave
