#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace opweave::simulator {

/// Something that a real driver would refuse, or that a real GPU would not do reliably.
struct Violation : std::runtime_error {
  explicit Violation(const std::string &what, int result = /*invalid value*/ 1)
      : std::runtime_error(what), result(result) {}

  int result;
};

inline void require(bool condition, const char *otherwise) {
  if (!condition)
    throw Violation(otherwise);
}

/// A PTX type. A register is 64 bits whatever it holds, and each instruction says how to read it.
struct Type {
  /// b, u, s, f or p as PTX spells them, and h for bfloat16.
  char kind;
  int bits;
  /// 2 for pairs such as f16x2.
  int lanes = 1;

  static std::optional<Type> named(const std::string &name);

  bool isFloat() const { return kind == 'f' || kind == 'h'; }
  /// Keeps the low bits, and extends them as the sign says.
  uint64_t extend(uint64_t value) const {
    int unused = 64 - bits * lanes;
    return kind == 's' ? static_cast<int64_t>(value << unused) >> unused
                       : value << unused >> unused;
  }
  double decode(uint64_t value) const;
  /// Rounds to the nearest, with ties to even.
  uint64_t encode(double value) const;
};

} // namespace opweave::simulator
