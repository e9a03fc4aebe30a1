// Parses PTX as LLVM writes it.
#include "Program.h"

#include <algorithm>
#include <cstring>
#include <regex>

namespace opweave::simulator {
namespace {

std::vector<std::string> split(const std::string &text, const char *separators) {
  std::vector<std::string> words;
  for (size_t end = 0, begin = 0; (begin = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, begin);
    words.push_back(text.substr(begin, end - begin));
  }
  return words;
}

class Parser {
public:
  explicit Parser(Program &program) : program(program) {
    for (const char *name : {"%tid.x", "%ntid.x", "%laneid", "%ctaid.x", "%ctaid.y", "_"})
      program.slotOf(name);
  }

  void parse(const std::string &ptx) {
    std::vector<std::string> body;
    std::string piece;
    for (const std::string &line : split(ptx, "\n"))
      for (char next : line.substr(0, line.find("//")) + "\n") {
        // Braces before a statement only open and close scopes.
        if (piece.empty() && std::strchr(" \t\n{})", next))
          continue;
        // Only an instruction goes on to the next line.
        if (next != ';' && (next != '\n' || !(piece.starts_with('.') || piece.ends_with(':')))) {
          piece += next == '\n' ? ' ' : next;
          continue;
        }
        if (piece.starts_with('.'))
          explaining(piece, [&] { declare(split(piece, " \t,()")); });
        else if (piece.ends_with(':'))
          program.slotOf(piece.substr(0, piece.size() - 1), body.size());
        else if (!piece.empty())
          body.push_back(piece);
        piece.clear();
      }
    require(!program.entry.empty() && program.architecture != 0, "no .entry or no .target");
    for (const std::string &text : body)
      explaining(text, [&] { program.instructions.push_back(decode(text)); });
  }

private:
  template <typename Action>
  static void explaining(const std::string &text, Action &&action) {
    try {
      action();
    } catch (const std::exception &error) {
      throw Violation("'" + text + "': " + error.what());
    }
  }

  void declare(std::vector<std::string> words) {
    if (words[0] == ".visible")
      words.erase(words.begin());
    const std::string &kind = words.at(0), &last = words.back();
    if (kind == ".entry") {
      require(program.entry.empty(), "a second kernel");
      program.entry = words.at(1);
    } else if (kind == ".target") {
      program.architecture = std::stoi(words.at(1).substr(3));
    } else if (kind == ".maxntid") {
      program.maxThreads = std::stoi(words.at(1));
    } else if (kind == ".param") {
      require(words.at(1).ends_with("64"), "a parameter that is not a word");
      program.parameters.push_back(program.slotOf(last));
    } else if (kind == ".reg") {
      std::vector<std::string> parts = split(last, "<>");
      program.slotOf(parts[0]);
      for (int i = 0; parts.size() > 1 && i < std::stoi(parts[1]); ++i)
        program.slotOf(parts[0] + std::to_string(i));
    } else if (kind == ".shared" || kind == ".local") {
      std::vector<std::string> parts = split(last, "[]");
      size_t count = parts.size() > 1 ? std::stoul(parts[1]) : 1;
      // The array is aligned as it asks, and no better.
      uint64_t address = (program.arrays.size() + 1) * kArraySpacing + std::stoul(words.at(2));
      program.arrays.push_back({kind == ".shared", address,
                                count * Type::named(words.at(3).substr(1)).value().bits / 8});
      program.slotOf(parts[0], address);
    } else {
      require(kind == ".version" || kind == ".address_size" || kind == ".minnctapersm" ||
                  kind == ".pragma",
              "an unknown directive");
    }
  }

  Slot slotOf(const std::string &word) {
    if (word.starts_with("0f") || word.starts_with("0d"))
      return program.slotOf(word, std::stoull(word.substr(2), nullptr, 16));
    if (std::isdigit(word[0]) || word[0] == '-')
      return program.slotOf(word, std::stoull(word, nullptr, 0));
    require(program.slots.contains(word), "an undeclared name");
    return program.slots[word];
  }

  Statement::Operand operandOf(const std::string &text) {
    Statement::Operand operand;
    std::vector<std::string> words = split(text, "[]{}+|, \t");
    if (text.starts_with('[') && words.size() == 2) {
      operand.offset = std::stoll(words[1]);
      words.pop_back();
    }
    for (const std::string &word : words)
      operand.slots.push_back(slotOf(word));
    return operand;
  }

  Instruction decode(const std::string &text) {
    static const std::regex pattern(R"(\{[^}]*\}|\[[^\]]*\]|[^\s,]+)");
    std::vector<std::string> words(std::sregex_token_iterator(text.begin(), text.end(), pattern),
                                   {});
    Instruction instruction{text};
    if (words[0].starts_with('@')) {
      instruction.isGuardNegated = words[0][1] == '!';
      instruction.guard = slotOf(words[0].substr(1 + instruction.isGuardNegated));
      words.erase(words.begin());
    }
    std::vector<std::string> parts = split(words.at(0), ".");
    Statement statement{parts.at(0), {parts.begin() + 1, parts.end()}};
    for (const std::string &word : std::span(words).subspan(1))
      statement.operands.push_back(operandOf(word));

    if (statement.name == "bar" || statement.name == "barrier") {
      statement.take("aligned");
      require(statement.take("sync") && program.initialRegisters[statement.scalars(1)[0]] == 0,
              "an unknown barrier");
    } else {
      require((instruction.step = decodeArithmetic(statement)) ||
                  (instruction.step = decodeMovement(statement)) ||
                  (instruction.warpStep = decodeCollective(statement)),
              "an unknown instruction");
    }
    require(statement.modifiers.empty(), "an unknown modifier");
    return instruction;
  }

  Program &program;
};

} // namespace

Program::Program(const std::string &ptx) { Parser(*this).parse(ptx); }

Slot Program::slotOf(const std::string &name, uint64_t initial) {
  auto [place, isNew] = slots.try_emplace(name, slots.size());
  if (isNew)
    initialRegisters.push_back(initial);
  return place->second;
}

bool Statement::take(const std::string &modifier) {
  auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

std::string Statement::takeAny(std::initializer_list<const char *> choices) {
  for (const char *choice : choices)
    if (take(choice))
      return choice;
  return "";
}

Type Statement::takeType() {
  for (const std::string &modifier : modifiers)
    if (std::optional<Type> type = Type::named(modifier); type && take(modifier))
      return *type;
  throw Violation("no known type");
}

std::vector<Slot> Statement::scalars(size_t count) const {
  require(operands.size() == count, "an unknown number of operands");
  std::vector<Slot> result;
  for (const Operand &operand : operands) {
    require(operand.slots.size() == 1, "an unexpected vector");
    result.push_back(operand.slots[0]);
  }
  return result;
}

} // namespace opweave::simulator
