#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opweave {

/// An integer expression in canonical form: a polynomial over atoms. It serves as a tensor's size,
/// a buffer's offset, a loop's bound and an index. Constant arithmetic that overflows throws.
class Dim {
public:
  enum class Kind : uint8_t { Symbol, Variable, FloorDiv, Min, Max, Broadcast };
  struct Atom;
  using AtomRef = std::shared_ptr<const Atom>;
  struct Term {
    int64_t coefficient;
    std::vector<AtomRef> factors;
  };

  Dim(int64_t value = 0) : constantPart(value) {}
  explicit Dim(const Term &term);
  explicit Dim(const AtomRef &atom) : Dim(Term{1, {atom}}) {}

  /// A size of the model that is known at run time. It is never negative.
  static Dim symbol(const std::string &name);
  /// An index that lies in [0, extent).
  static Dim variable(const std::string &name, const Dim &extent);
  /// Applies the binary function `kind` and simplifies.
  static Dim apply(Kind kind, const Dim &lhs, const Dim &rhs);
  /// Reads what `str` writes.
  static Dim parse(std::string_view text);

  bool isConstant() const { return termList.empty(); }
  /// The constant term, which is the whole value if `isConstant`.
  int64_t constant() const { return constantPart; }
  /// The other terms, highest degree first.
  const std::vector<Term> &terms() const { return termList; }
  /// The atom that this expression consists of, or null.
  const Atom *asAtom() const;
  bool isSymbol() const;
  /// Whether `leaf`, a symbol or a variable, occurs anywhere in this expression.
  bool uses(const Dim &leaf) const;
  /// Replaces each symbol and variable for which `replacement` has a value.
  Dim substitute(const std::function<std::optional<Dim>(const Atom &)> &replacement) const;
  Dim substitute(const Dim &leaf, const Dim &replacement) const;
  /// The change for each step of `leaf`, if that does not itself depend on `leaf`.
  std::optional<Dim> strideAlong(const Dim &leaf) const;
  /// The terms that use any of `leaves`.
  Dim partUsing(std::span<const Dim> leaves) const;
  std::string str() const;

  friend bool operator==(const Dim &lhs, const Dim &rhs);
  friend Dim operator+(const Dim &lhs, const Dim &rhs);
  friend Dim operator*(const Dim &lhs, const Dim &rhs);
  friend Dim operator-(const Dim &lhs, const Dim &rhs) { return lhs + rhs * -1; }

private:
  int64_t constantPart = 0;
  std::vector<Term> termList;
};

struct Dim::Atom {
  Kind kind;
  /// Its name or printed form, which is also its identity.
  std::string text;
  /// The arguments of a function; a variable keeps its extent in `lhs`.
  Dim lhs, rhs;

  bool isLeaf() const { return kind == Kind::Symbol || kind == Kind::Variable; }
};

using Shape = std::vector<Dim>;
using Index = std::vector<Dim>;
using SymbolValues = std::map<std::string, int64_t>;

/// Rounds down. A divisor that is 0 at run time counts as 1: it belongs to an empty tensor.
Dim floorDiv(const Dim &dividend, const Dim &divisor);
inline Dim ceilDiv(const Dim &dividend, const Dim &divisor) {
  return floorDiv(dividend + divisor - 1, divisor);
}
inline Dim mod(const Dim &dividend, const Dim &divisor) {
  return dividend - floorDiv(dividend, divisor) * divisor;
}
inline Dim min(const Dim &lhs, const Dim &rhs) { return Dim::apply(Dim::Kind::Min, lhs, rhs); }
inline Dim max(const Dim &lhs, const Dim &rhs) { return Dim::apply(Dim::Kind::Max, lhs, rhs); }

struct Interval {
  static constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
  int64_t low = -kInfinity, high = kInfinity;
};

/// Bounds that hold for all values of the symbols and variables.
Interval boundsOf(const Dim &dim);
/// False means "not proven".
bool isNonNegative(const Dim &dim);

int64_t evaluate(const Dim &dim, const SymbolValues &values);
std::vector<int64_t> evaluate(std::span<const Dim> dims, const SymbolValues &values);
/// The value with each symbol at a typical size, for choices that affect speed alone.
int64_t estimate(const Dim &dim);

Dim product(std::span<const Dim> dims);
bool isConstant(std::span<const Dim> dims);
/// The row-major position of `index`, and back.
Dim linearize(std::span<const Dim> index, std::span<const Dim> shape);
Index delinearize(Dim position, std::span<const Dim> shape);
/// Such as "[batch, 3, 224]".
std::string str(std::span<const Dim> dims);

/// Makes variables whose names differ.
class VariableSource {
public:
  /// The constant 0 where `extent` is 1.
  Dim next(const Dim &extent);
  Index next(std::span<const Dim> shape);

private:
  int64_t count = 0;
};

} // namespace opweave
