// RapidJSON reads the syntax, since it alone takes trailing commas, into nlohmann's tree.
#include "opweave/Support/Files.h"
#include "opweave/Support/Json.h"
#include "opweave/Support/Limits.h"

#include "llvm/ADT/StringSet.h"

#include <nlohmann/json.hpp>

// RapidJSON compares a null pointer plus a size to find that its stack is empty.
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#pragma clang attribute pop

namespace opweave {
namespace {

using Tree = nlohmann::ordered_json;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names the methods.
struct TreeBuilder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  /// RapidJSON's own conversion reads outside its tables for very small numbers.
  bool RawNumber(const char *text, unsigned size, bool) {
    Tree number = Tree::parse(text, text + size, nullptr, /*allow_exceptions=*/false);
    if (number.is_discarded())
      refusal = "the number is too large";
    return refusal.empty() && add(std::move(number));
  }
  bool String(const char *text, unsigned size, bool) { return add(std::string(text, size)); }
  bool StartObject() { return start(Tree::object()); }
  bool StartArray() { return start(Tree::array()); }
  bool EndObject(unsigned) { return end(); }
  bool EndArray(unsigned) { return end(); }
  bool Key(const char *text, unsigned size, bool) {
    open.back().key.assign(text, size);
    if (!open.back().keys.insert(open.back().key).second)
      refusal = fmt::format("the key '{}' appears twice", open.back().key);
    return refusal.empty();
  }

  bool add(Tree value) {
    if (open.empty())
      root = std::move(value);
    else if (open.back().tree.is_array())
      open.back().tree.push_back(std::move(value));
    else
      open.back().tree.get_ref<Tree::object_t &>().emplace_back(open.back().key, std::move(value));
    return true;
  }
  bool start(Tree container) {
    open.push_back({std::move(container), {}});
    if (open.size() > limits::kJsonDepth)
      refusal = fmt::format("values are nested more than {} deep", limits::kJsonDepth);
    return refusal.empty();
  }
  bool end() {
    Tree done = std::move(open.back().tree);
    open.pop_back();
    return add(std::move(done));
  }

  struct Open {
    Tree tree;
    std::string key;
    llvm::StringSet<> keys;
  };
  std::vector<Open> open;
  Tree root;
  std::string refusal;
};
// NOLINTEND(readability-identifier-naming)

const char *describe(rapidjson::ParseErrorCode code) {
  if (code == rapidjson::kParseErrorValueInvalid)
    return R"(expected a value; text, "nan" and "inf" go in double quotes)";
  if (code == rapidjson::kParseErrorStringInvalidEncoding)
    return "the text is not UTF-8; save the file in that encoding";
  return rapidjson::GetParseError_En(code);
}

} // namespace

Json Json::parse(std::string_view text) {
  using namespace rapidjson;
  MemoryStream bytes(text.data(), text.size());
  AutoUTFInputStream<unsigned, MemoryStream> stream(bytes);
  GenericReader<AutoUTF<unsigned>, UTF8<>> reader;
  TreeBuilder builder;
  ParseResult result =
      reader.Parse<kParseCommentsFlag | kParseTrailingCommasFlag | kParseNumbersAsStringsFlag>(
          stream, builder);
  if (!result) {
    // The stream is one character ahead.
    std::string_view before = text.substr(0, std::max<size_t>(result.Offset(), 1) - 1);
    opweave::fail("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                  before.size() - before.rfind('\n'),
                  builder.refusal.empty() ? describe(result.Code()) : builder.refusal);
  }
  return {std::make_shared<const Tree>(std::move(builder.root)), ""};
}

Json Json::read(const std::string &path) { return parse(readFile(path)->getBuffer()); }

} // namespace opweave
