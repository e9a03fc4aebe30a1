#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opweave {

/// An elementwise expression, such as `x * sigmoid(alpha * x)`.
struct Formula {
  enum class Kind : uint8_t { Number, Name, Call };

  /// Throws, with the column, if `text` is not one.
  static Formula parse(std::string_view text);

  Kind kind;
  /// The number, the name or the function. An operator is a call of its symbol.
  std::string word;
  std::vector<Formula> arguments;
  /// The whole text, in the outermost node.
  std::string source;
};

} // namespace opweave
