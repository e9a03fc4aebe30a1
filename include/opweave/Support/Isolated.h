#pragma once

#include <functional>
#include <string>

namespace opweave {

struct IsolatedResult {
  enum class Kind : uint8_t { Returned, Threw, Crashed };

  Kind kind;
  /// What it returned, the exception's message, or how the process ended.
  std::string text;
};

/// Runs `work` in a copy of this process, which must have only one thread. The copy prints nothing,
/// and is ended after `seconds` unless that is 0.
IsolatedResult runIsolated(const std::function<std::string()> &work, unsigned seconds = 0);

} // namespace opweave
