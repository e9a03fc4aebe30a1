#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace opweave {

/// A fault in the user's input, worded for the user. It must not unwind through MLIR or LLVM,
/// which are built without exceptions: passes and verifiers turn it into a diagnostic.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and starts any error with `path` unless it does already.
template <typename Action>
auto inFile(const std::string &path, Action &&action) {
  try {
    return action();
  } catch (const Error &error) {
    if (std::string_view(error.what()).starts_with(path + ": "))
      throw;
    fail("{}: {}", path, error.what());
  }
}

} // namespace opweave
