// Prints and parses Dims, such as "2*batch + floordiv(height + 1, 2)".
#include "DimText.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

namespace opweave {
namespace {

class DimParser {
public:
  explicit DimParser(std::string_view text) : whole(text), rest(text) {}

  Dim parseAll() {
    Dim result = parseSum();
    check(rest.trim().empty());
    return result;
  }

private:
  void check(bool isValid) const {
    if (!isValid)
      fail("'{}' is not a valid size", whole);
  }

  bool consume(llvm::StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  Dim parseSum() {
    Dim sum = parseProduct();
    while (true) {
      if (consume("+"))
        sum = sum + parseProduct();
      else if (consume("-"))
        sum = sum - parseProduct();
      else
        return sum;
    }
  }

  Dim parseProduct() {
    Dim value = parseFactor();
    while (consume("*"))
      value = value * parseFactor();
    return value;
  }

  Dim parseFactor() {
    if (consume("-"))
      return parseFactor() * -1;
    if (int64_t number = 0; !rest.consumeInteger(10, number))
      return number;
    std::string name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; }).str();
    check(!name.empty());
    rest = rest.drop_front(name.size());
    if (!consume("("))
      return Dim::symbol(name);
    Dim lhs = parseSum();
    check(consume(","));
    Dim rhs = parseSum();
    check(consume(")"));
    for (auto kind : {Dim::Kind::FloorDiv, Dim::Kind::Min, Dim::Kind::Max, Dim::Kind::Broadcast})
      if (functionName(kind) == name)
        return Dim::apply(kind, lhs, rhs);
    fail("'{}' is not a function of sizes", name);
  }

  std::string_view whole;
  llvm::StringRef rest;
};

} // namespace

std::string_view functionName(Dim::Kind kind) {
  switch (kind) {
  case Dim::Kind::FloorDiv:
    return "floordiv";
  case Dim::Kind::Min:
    return "min";
  case Dim::Kind::Max:
    return "max";
  default:
    return "broadcast";
  }
}

Dim Dim::parse(std::string_view text) { return DimParser(text).parseAll(); }

std::string Dim::str() const {
  std::string text;
  auto append = [&](int64_t coefficient, const std::vector<AtomRef> &factors) {
    if (text.empty())
      text = coefficient < 0 ? "-" : "";
    else
      text += coefficient < 0 ? " - " : " + ";
    uint64_t magnitude = llvm::AbsoluteValue(coefficient);
    bool showsNumber = magnitude != 1 || factors.empty();
    if (showsNumber)
      text += std::to_string(magnitude);
    for (size_t i = 0; i < factors.size(); ++i)
      text.append(showsNumber || i > 0 ? "*" : "").append(factors[i]->text);
  };
  for (const Term &term : termList)
    append(term.coefficient, term.factors);
  if (constantPart != 0 || termList.empty())
    append(constantPart, {});
  return text;
}

std::string str(std::span<const Dim> dims) {
  std::string text = "[";
  for (size_t i = 0; i < dims.size(); ++i)
    text.append(i > 0 ? ", " : "").append(dims[i].str());
  return text + "]";
}

} // namespace opweave
