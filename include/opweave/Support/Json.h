#pragma once

#include "opweave/Support/Error.h"
#include "opweave/Support/HostTensor.h"

#include <nlohmann/json_fwd.hpp>

namespace opweave {

/// A value in a JSON document that people write. Each accessor throws, with the value's path, if
/// the value is not what it wants.
class Json {
public:
  /// Accepts comments, trailing commas and a byte-order mark. An error gives line and column.
  static Json parse(std::string_view text);
  static Json read(const std::string &path);

  bool isObject() const;
  bool isArray() const;
  bool isText() const;
  bool isNull() const;
  /// Whether it is a number without a fraction, such as 1 or 1.0.
  bool isInteger() const;

  Json operator[](std::string_view key) const;
  std::optional<Json> find(std::string_view key) const;
  /// The value of the first of `keys` that it has.
  std::optional<Json> findAny(std::initializer_list<std::string_view> keys) const;
  std::vector<std::pair<std::string, Json>> members() const;
  std::vector<Json> elements() const;
  /// Both are empty if `key` is absent.
  std::vector<std::pair<std::string, Json>> membersOf(std::string_view key) const;
  std::vector<Json> elementsOf(std::string_view key) const;

  std::string text() const;
  std::string textOr(std::string_view key, const std::string &otherwise) const;
  bool boolean() const;
  /// False if `key` is absent.
  bool flag(std::string_view key) const;
  int64_t integer() const;
  /// An integer that is not negative.
  int64_t count() const;
  std::vector<int64_t> counts() const;
  /// Also takes the texts "nan", "inf" and "-inf".
  double number() const;
  /// A value that `type` holds exactly, unless that is a float.
  HostTensor scalar(ElementType type) const;

  /// Refuses other keys. If `toleratesStrangers`, only those that look like a misspelling.
  void allowKeys(const std::vector<std::string> &keys, bool toleratesStrangers = false) const;

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) const {
    throw Error((place.empty() ? "" : place + ": ") +
                fmt::format(format, std::forward<Args>(args)...));
  }
  /// Runs `action`, and adds this value's path to an error that has none.
  template <typename Action>
  auto blame(Action &&action) const {
    try {
      return action();
    } catch (const Error &error) {
      if (std::string_view(error.what()).starts_with(place))
        throw;
      fail("{}", error.what());
    }
  }

  const nlohmann::ordered_json &raw() const { return *value; }

private:
  Json(std::shared_ptr<const nlohmann::ordered_json> value, std::string place)
      : value(std::move(value)), place(std::move(place)) {}
  Json child(const nlohmann::ordered_json &part, const std::string &step) const;
  void expect(bool holds, const char *what) const;

  std::shared_ptr<const nlohmann::ordered_json> value;
  std::string place;
};

/// "; did you mean 'x'?" if one of `candidates` is close to `word`, and otherwise nothing.
std::string didYouMean(std::string_view word, const std::vector<std::string> &candidates);

} // namespace opweave
