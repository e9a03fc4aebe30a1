// The instructions that compute one register from others.
#include "Block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace opweave::simulator {
namespace {

using Word = uint64_t;
using Wide = __int128;

/// Evaluates `function` on `count` operands, as the bits of their registers.
template <typename Function>
Step compute(Statement &statement, size_t count, Function function) {
  std::vector<Slot> slots = statement.scalars(count + 1);
  slots.resize(5, slots[0]);
  return [s = std::array{slots[0], slots[1], slots[2], slots[3], slots[4]}, function](Thread &t) {
    t[s[0]] = function(t[s[1]], t[s[2]], t[s[3]], t[s[4]]);
  };
}

Wide valueOf(Type type, Word bits) {
  bits = type.extend(bits);
  return type.kind == 's' ? Wide{static_cast<int64_t>(bits)} : Wide{bits};
}

double extreme(double a, double b, bool isMax, bool keepsNan) {
  if (std::isnan(a) || std::isnan(b))
    return keepsNan ? NAN : std::fmax(a, b);
  return (a < b || (a == b && std::signbit(a))) == isMax ? b : a;
}

Step decodeFloat(Statement &statement, Type type) {
  const std::string &name = statement.name;
  statement.take("rn");
  auto lanewise = [&](size_t count, auto function) {
    return compute(statement, count, [=](Word a, Word b, Word c, Word) {
      Word result = 0;
      for (int shift = 0; shift < type.lanes * type.bits; shift += type.bits)
        result |= type.encode(function(type.decode(a >> shift), type.decode(b >> shift),
                                       type.decode(c >> shift)))
                  << shift;
      return result;
    });
  };
  if (name == "fma")
    return lanewise(3, [=](double a, double b, double c) -> double {
      return type.bits == 32 ? std::fmaf(a, b, c) : std::fma(a, b, c);
    });
  if (name == "min" || name == "max")
    return lanewise(2, [isMax = name == "max", keepsNan = statement.take("NaN")](
                           double a, double b, double) { return extreme(a, b, isMax, keepsNan); });
  struct Rule {
    size_t count;
    double (*function)(double, double, double);
  };
#define OPWEAVE_RULE(name, count, value)                                                           \
  {                                                                                                \
    name, {                                                                                        \
      count, [](double a, double b, double) { return value; }                                      \
    }                                                                                              \
  }
  // A double has enough bits that rounding twice gives the same result as rounding once.
  static const std::map<std::string, Rule> rules{OPWEAVE_RULE("add", 2, a + b),
                                                 OPWEAVE_RULE("sub", 2, a - b),
                                                 OPWEAVE_RULE("mul", 2, a * b),
                                                 OPWEAVE_RULE("div", 2, a / b),
                                                 OPWEAVE_RULE("neg", 1, -a),
                                                 OPWEAVE_RULE("abs", 1, std::abs(a)),
                                                 OPWEAVE_RULE("rcp", 1, 1 / a),
                                                 OPWEAVE_RULE("sqrt", 1, std::sqrt(a)),
                                                 OPWEAVE_RULE("copysign", 2, std::copysign(b, a))};
#undef OPWEAVE_RULE
  const Rule &rule = rules.at(name);
  return lanewise(rule.count, rule.function);
}

/// `bytes` has eight to choose from. A selector's high bit spreads its byte's sign.
Word permute(Word bytes, Word selectors) {
  Word result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    Word byte = bytes >> (selectors & 7) * 8 & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << i * 8;
  }
  return result;
}

Step decodeBits(Statement &statement, Type type) {
  const std::string &name = statement.name;
  auto bitwise = [&](size_t count, auto function) {
    return compute(statement, count, [=](Word a, Word b, Word c, Word d) {
      return type.extend(function(type.extend(a), b, c, d));
    });
  };
  auto amount = [=](Word bits) { return std::min<uint32_t>(bits, type.bits); };
  auto mask = [](Word length) {
    return static_cast<Word>((Wide{1} << std::min<Word>(length & 0xff, 64)) - 1);
  };
  if (name == "shl")
    return bitwise(2, [=](Word a, Word b, Word, Word) { return Wide{a} << amount(b); });
  if (name == "shr")
    return bitwise(2, [=](Word a, Word b, Word, Word) { return valueOf(type, a) >> amount(b); });
  if (name == "shf")
    return bitwise(
        3, [=, isLeft = statement.takeAny({"l", "r"}) == "l",
            wraps = statement.takeAny({"wrap", "clamp"}) == "wrap"](Word a, Word b, Word c, Word) {
          Word both = b << 32 | a, by = wraps ? c & 31 : amount(c);
          return isLeft ? both << by >> 32 : both >> by;
        });
  if (name == "prmt")
    return bitwise(3, [](Word a, Word b, Word c, Word) { return permute(b << 32 | a, c); });
  if (name == "bfe")
    return bitwise(3, [=](Word a, Word b, Word c, Word) -> Word {
      Type field{type.kind, static_cast<int>(amount(c & 0xff))};
      return field.bits == 0 ? 0 : field.extend(valueOf(type, a) >> amount(b & 0xff));
    });
  if (name == "bfi")
    return bitwise(4, [=](Word a, Word b, Word c, Word d) {
      return (c & 0xff) >= 64 ? b : (b & ~(mask(d) << (c & 0xff))) | (a & mask(d)) << (c & 0xff);
    });
  if (name == "popc")
    return bitwise(1, [](Word a, Word, Word, Word) { return std::popcount(a); });
  return bitwise(1,
                 [=](Word a, Word, Word, Word) { return std::countl_zero(a) - (64 - type.bits); });
}

Step decodeInteger(Statement &statement, Type type) {
  const std::string &name = statement.name;
  if (name == "mul" || name == "mad") {
    std::string part = statement.takeAny({"lo", "hi", "wide"});
    Type result{type.kind, part == "wide" ? 2 * type.bits : type.bits};
    return compute(statement, name == "mad" ? 3 : 2,
                   [=, adds = name == "mad", shift = part == "hi" ? type.bits : 0](Word a, Word b,
                                                                                   Word c, Word) {
                     auto product =
                         static_cast<unsigned __int128>(valueOf(type, a)) * valueOf(type, b);
                     return result.extend((product >> shift) + (adds ? c : 0));
                   });
  }
  struct Rule {
    size_t count;
    Wide (*function)(Wide, Wide);
  };
#define OPWEAVE_RULE(name, count, value)                                                           \
  {                                                                                                \
    name, {                                                                                        \
      count, [](Wide a, Wide b) -> Wide { return value; }                                          \
    }                                                                                              \
  }
  // Division by zero gives some value, and no trap.
  static const std::map<std::string, Rule> rules{OPWEAVE_RULE("add", 2, a + b),
                                                 OPWEAVE_RULE("sub", 2, a - b),
                                                 OPWEAVE_RULE("div", 2, b ? a / b : -1),
                                                 OPWEAVE_RULE("rem", 2, b ? a % b : -1),
                                                 OPWEAVE_RULE("min", 2, std::min(a, b)),
                                                 OPWEAVE_RULE("max", 2, std::max(a, b)),
                                                 OPWEAVE_RULE("neg", 1, -a),
                                                 OPWEAVE_RULE("abs", 1, std::max(a, -a)),
                                                 OPWEAVE_RULE("and", 2, a & b),
                                                 OPWEAVE_RULE("or", 2, a | b),
                                                 OPWEAVE_RULE("xor", 2, a ^ b),
                                                 OPWEAVE_RULE("not", 1, ~a)};
#undef OPWEAVE_RULE
  const Rule &rule = rules.at(name);
  return compute(statement, rule.count, [=](Word a, Word b, Word, Word) {
    return type.extend(rule.function(valueOf(type, a), valueOf(type, b)));
  });
}

Step decodeComparison(Statement &statement) {
  // The outcomes for which each holds.
  constexpr int kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8;
  static const std::map<std::string, int> tests{
      {"lt", 1},  {"eq", 2},  {"le", 3},   {"gt", 4},   {"ne", 5},   {"ge", 6},   {"num", 7},
      {"nan", 8}, {"ltu", 9}, {"equ", 10}, {"leu", 11}, {"gtu", 12}, {"neu", 13}, {"geu", 14}};
  Type type = statement.takeType();
  auto test = std::ranges::find_if(tests, [&](auto &each) { return statement.take(each.first); });
  require(test != tests.end(), "an unknown comparison");
  std::vector<Slot> results = statement.operands.at(0).slots;
  require(results.size() == static_cast<size_t>(type.lanes), "an unknown number of results");
  statement.operands[0].slots.resize(1);
  return [=, outcomes = test->second, s = statement.scalars(3)](Thread &t) {
    auto order = [&](auto a, auto b) {
      return a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
    };
    for (int lane = 0; lane < type.lanes; ++lane) {
      Word a = t[s[1]] >> lane * type.bits, b = t[s[2]] >> lane * type.bits;
      int outcome = type.isFloat() ? order(type.decode(a), type.decode(b))
                                   : order(valueOf(type, a), valueOf(type, b));
      t[results[lane]] = (outcomes & outcome) != 0;
    }
  };
}

Step decodeConversion(Statement &statement) {
  if (statement.take("tf32")) {
    require(statement.take("rna") && statement.take("f32"), "an unknown rounding");
    return compute(statement, 1, [](Word a, Word, Word, Word) -> Word {
      return std::isnan(Type{'f', 32}.decode(a)) ? 0x7fffffff : (a + 0x1000) & 0xffffe000;
    });
  }
  Type to = statement.takeType(), from = statement.takeType();
  statement.take("rn");
  if (to.lanes == 2)
    return compute(statement, 2, [=](Word a, Word b, Word, Word) {
      return to.encode(from.decode(a)) << 16 | to.encode(from.decode(b));
    });
  if (!from.isFloat())
    return compute(statement, 1, [=](Word a, Word, Word, Word) {
      Wide value = valueOf(from, a);
      return !to.isFloat() ? to.extend(value)
                           : to.encode(to.bits == 32 ? static_cast<float>(value)
                                                     : static_cast<double>(value));
    });
  static const std::map<std::string, double (*)(double)> roundings{{"", [](double x) { return x; }},
                                                                   {"rni", ::nearbyint},
                                                                   {"rzi", ::trunc},
                                                                   {"rmi", ::floor},
                                                                   {"rpi", ::ceil}};
  auto round = roundings.at(statement.takeAny({"rni", "rzi", "rmi", "rpi"}));
  return compute(statement, 1, [=](Word a, Word, Word, Word) -> Word {
    double value = round(from.decode(a));
    if (to.isFloat())
      return to.encode(value);
    if (std::isnan(value))
      return to.bits == 64 || from.bits == 64 ? to.extend(Word{1} << (to.bits - 1)) : 0;
    Wide end = Wide{1} << (to.bits - (to.kind == 's'));
    return std::clamp(static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)),
                      to.kind == 's' ? -end : 0, end - 1);
  });
}

} // namespace

Step decodeArithmetic(Statement &statement) {
  auto isAnyOf = [&](std::initializer_list<const char *> names) {
    return std::ranges::count(names, statement.name) > 0;
  };
  if (isAnyOf({"setp"}))
    return decodeComparison(statement);
  if (isAnyOf({"cvt"}))
    return decodeConversion(statement);
  if (isAnyOf({"selp"}))
    return compute(statement, 3, [type = statement.takeType()](Word a, Word b, Word c, Word) {
      return type.extend(c & 1 ? a : b);
    });
  if (isAnyOf({"testp"})) {
    require(statement.take("infinite"), "an unknown test");
    return compute(statement, 1, [type = statement.takeType()](Word a, Word, Word, Word) {
      return std::isinf(type.decode(a));
    });
  }
  if (isAnyOf({"shl", "shr", "shf", "prmt", "bfe", "bfi", "popc", "clz"}))
    return decodeBits(statement, statement.takeType());
  if (!isAnyOf({"add", "sub", "mul", "mad", "fma", "div", "rem", "rcp", "sqrt", "min", "max", "neg",
                "abs", "copysign", "and", "or", "xor", "not"}))
    return {};
  Type type = statement.takeType();
  return type.isFloat() ? decodeFloat(statement, type) : decodeInteger(statement, type);
}

} // namespace opweave::simulator
