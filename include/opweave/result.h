#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace opweave {

/// What a call of the C++ API gives back: its value, or a message for the user.
template <typename T = std::monostate>
class [[nodiscard]] Result {
public:
  Result(T value = T()) : value(std::move(value)) {}
  static Result failure(std::string message) { return {std::nullopt, std::move(message)}; }

  explicit operator bool() const { return value.has_value(); }
  /// Empty after a success.
  const std::string &error() const { return message; }

  /// Only after a success.
  T &operator*() { return *value; }
  const T &operator*() const { return *value; }
  T *operator->() { return &*value; }
  const T *operator->() const { return &*value; }

private:
  Result(std::nullopt_t, std::string message) : message(std::move(message)) {}

  std::optional<T> value;
  std::string message;
};

} // namespace opweave
