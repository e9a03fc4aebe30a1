#include "opweave/Definitions/Formula.h"

#include "opweave/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace opweave {
namespace {

/// The binary operators, loosest first, as in C.
const std::vector<std::vector<llvm::StringRef>> kLevels{
    {"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}};

class FormulaParser {
public:
  explicit FormulaParser(std::string_view text) : whole(text), rest(text) {}

  Formula parseAll() {
    Formula formula = parseLevel(0);
    expect(rest.ltrim().empty(), "an operator");
    formula.source = whole;
    return formula;
  }

private:
  void expect(bool holds, const char *what) const {
    if (!holds)
      fail("expected {} at column {} of the formula '{}'", what,
           whole.size() - rest.ltrim().size() + 1, whole);
  }

  bool consume(llvm::StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  Formula parseLevel(size_t level) {
    if (level == kLevels.size())
      return parseOperand();
    Formula formula = parseLevel(level + 1);
    while (true) {
      auto symbol = llvm::find_if(kLevels[level], [&](llvm::StringRef s) { return consume(s); });
      if (symbol == kLevels[level].end())
        return formula;
      formula = {Formula::Kind::Call, symbol->str(), {formula, parseLevel(level + 1)}};
    }
  }

  Formula parseOperand() {
    llvm::SaveAndRestore deeper(depth, depth + 1);
    if (depth > limits::kFormulaDepth)
      fail("a formula may nest at most {} deep", limits::kFormulaDepth);
    for (const char *symbol : {"-", "!"})
      if (consume(symbol))
        return {Formula::Kind::Call, symbol, {parseOperand()}};
    if (consume("(")) {
      Formula inner = parseLevel(0);
      expect(consume(")"), "')'");
      return inner;
    }
    bool isNumber = !rest.empty() && (llvm::isDigit(rest[0]) || rest[0] == '.');
    size_t size = 0;
    while (size < rest.size() &&
           (llvm::isAlnum(rest[size]) || rest[size] == '_' || rest[size] == '.' ||
            (isNumber && (rest[size] == '-' || rest[size] == '+') &&
             llvm::toLower(rest[size - 1]) == 'e')))
      ++size;
    Formula formula{isNumber ? Formula::Kind::Number : Formula::Kind::Name,
                    rest.take_front(size).str()};
    double ignored = 0;
    expect(size > 0 && !(isNumber && rest.take_front(size).getAsDouble(ignored)),
           "a number or a name");
    rest = rest.drop_front(size);
    if (isNumber || !consume("("))
      return formula;
    formula.kind = Formula::Kind::Call;
    do
      formula.arguments.push_back(parseLevel(0));
    while (consume(","));
    expect(consume(")"), "')'");
    return formula;
  }

  std::string_view whole;
  llvm::StringRef rest;
  int depth = 0;
};

} // namespace

Formula Formula::parse(std::string_view text) {
  if (text.size() > limits::kFormulaLength)
    fail("a formula may have at most {} characters", limits::kFormulaLength);
  return FormulaParser(text).parseAll();
}

} // namespace opweave
