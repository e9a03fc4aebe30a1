#include "opweave/Support/Json.h"

#include "opweave/Support/Encodings.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace opweave {

std::string didYouMean(std::string_view word, const std::vector<std::string> &candidates) {
  const std::string *best = nullptr;
  size_t least = std::clamp<size_t>(word.size() / 2, 1, 3) + 1;
  for (const std::string &candidate : candidates)
    if (size_t distance = llvm::StringRef(word).edit_distance_insensitive(candidate);
        distance < least) {
      least = distance;
      best = &candidate;
    }
  return best ? fmt::format("; did you mean '{}'?", *best) : "";
}

bool Json::isObject() const { return value->is_object(); }
bool Json::isArray() const { return value->is_array(); }
bool Json::isText() const { return value->is_string(); }
bool Json::isNull() const { return value->is_null(); }

bool Json::isInteger() const {
  return value->is_number_integer() || (value->is_number_float() && std::abs(number()) <= 0x1p53 &&
                                        number() == std::floor(number()));
}

Json Json::child(const nlohmann::ordered_json &part, const std::string &step) const {
  return {{value, &part}, place.empty() && step[0] == '.' ? step.substr(1) : place + step};
}

void Json::expect(bool holds, const char *what) const {
  if (!holds)
    fail("expected {}, and found {}", what,
         value->is_structured()
             ? std::string("an ") + value->type_name()
             : value->dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::optional<Json> Json::find(std::string_view key) const {
  expect(isObject(), "an object");
  auto found = value->find(std::string(key));
  if (found == value->end())
    return std::nullopt;
  return child(*found, "." + std::string(key));
}

std::optional<Json> Json::findAny(std::initializer_list<std::string_view> keys) const {
  for (std::string_view key : keys)
    if (std::optional<Json> found = find(key))
      return found;
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  if (std::optional<Json> found = find(key))
    return *found;
  for (const auto &[other, member] : members())
    if (std::string hint = didYouMean(other, {std::string(key)}); !hint.empty())
      fail("'{}' is missing, and there is '{}'{}", key, other, hint);
  fail("'{}' is missing", key);
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  expect(isObject(), "an object");
  std::vector<std::pair<std::string, Json>> all;
  for (auto member = value->begin(); member != value->end(); ++member)
    all.emplace_back(member.key(), child(*member, "." + member.key()));
  return all;
}

std::vector<Json> Json::elements() const {
  expect(isArray(), "an array");
  std::vector<Json> all;
  for (const auto &element : *value)
    all.push_back(child(element, fmt::format("[{}]", all.size())));
  return all;
}

std::vector<std::pair<std::string, Json>> Json::membersOf(std::string_view key) const {
  return find(key) ? find(key)->members() : decltype(members())();
}

std::vector<Json> Json::elementsOf(std::string_view key) const {
  return find(key) ? find(key)->elements() : std::vector<Json>();
}

std::string Json::text() const {
  expect(isText(), "text in quotes");
  return value->get<std::string>();
}

std::string Json::textOr(std::string_view key, const std::string &otherwise) const {
  return find(key) ? find(key)->text() : otherwise;
}

bool Json::boolean() const {
  expect(value->is_boolean(), "true or false");
  return value->get<bool>();
}

bool Json::flag(std::string_view key) const { return find(key) && find(key)->boolean(); }

int64_t Json::integer() const {
  expect(isInteger() && (!value->is_number_unsigned() || value->get<int64_t>() >= 0), "an integer");
  return value->get<int64_t>();
}

int64_t Json::count() const {
  expect(integer() >= 0, "an integer that is not negative");
  return integer();
}

std::vector<int64_t> Json::counts() const {
  std::vector<int64_t> all;
  for (const Json &element : elements())
    all.push_back(element.count());
  return all;
}

double Json::number() const {
  std::string word = isText() ? llvm::StringRef(text()).lower() : "";
  if (word == "nan" || word == "inf" || word == "-inf")
    return std::stod(word);
  expect(value->is_number(), "a number");
  return value->get<double>();
}

HostTensor Json::scalar(ElementType type) const {
  if (type.isEncoded()) {
    HostTensor result = HostTensor::scalar(type, number());
    if (!isReal(type) && result.values<double>()[0] != number())
      fail("{} does not fit into {}", number(), type.name);
    return result;
  }
  if (type.isFloat() || value->is_boolean())
    return HostTensor::scalar(type, type.isFloat() ? number() : boolean());
  bool isHuge = type == kUInt64 && value->is_number_unsigned();
  int64_t wanted = isHuge ? value->get<int64_t>() : integer();
  HostTensor result = HostTensor::of<int64_t>(type, {}, {wanted});
  if (result.values<int64_t>()[0] != wanted || (wanted < 0 && !type.isSigned() && !isHuge) ||
      (type.isBool() && wanted > 1))
    fail("{} does not fit into {}", wanted, type.name);
  return result;
}

void Json::allowKeys(const std::vector<std::string> &keys, bool toleratesStrangers) const {
  for (const auto &[key, member] : members()) {
    if (llvm::is_contained(keys, key))
      continue;
    std::vector<std::string> absent = keys;
    std::erase_if(absent, [&](const std::string &known) { return value->contains(known); });
    if (std::string hint = didYouMean(key, absent); !hint.empty())
      fail("there is no field '{}'{}", key, hint);
    if (!toleratesStrangers)
      fail("there is no field '{}'; the fields are: {}", key, fmt::join(keys, ", "));
  }
}

} // namespace opweave
