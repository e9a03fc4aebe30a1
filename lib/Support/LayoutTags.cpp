// A name lists the axes from the outermost in, with a capital for each that is blocked, and then
// the blocks. Its set of letters tells the kind of tensor, and so the axes' own order. Renaming the
// letters to a, b, c... in that order gives the tag that `Layout` reads.
#include "opweave/Support/LayoutTags.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>

namespace opweave {
namespace {

constexpr llvm::StringLiteral kGenericAxes = "abcdefghijkl";
constexpr llvm::StringLiteral kStrides = "strides:", kCompensated = "_s8s8";
/// Far above any real format, and low enough that no size overflows.
constexpr int64_t kMaxBlockElements = 1 << 20;

/// The axes of each kind of tensor.
std::vector<std::string> axisFamilies() {
  std::vector<std::string> families{"x", "tnc", "ldnc", "ldsnc", "ldigo", "ldgo", "ldio"};
  for (const char *channels : {"nc", "oi", "goi"})
    for (const char *space : {"", "w", "hw", "dhw"})
      families.push_back(std::string(channels) + space);
  for (size_t rank = 1; rank <= kGenericAxes.size(); ++rank)
    families.push_back(kGenericAxes.take_front(rank).str());
  return families;
}

/// Replaces each letter of `from` with that of `to`, in the same case.
std::string renamed(llvm::StringRef tag, llvm::StringRef from, llvm::StringRef to) {
  std::string result = tag.str();
  for (char &c : result)
    if (size_t axis = from.find(llvm::toLower(c)); axis != llvm::StringRef::npos)
      c = llvm::isUpper(c) ? llvm::toUpper(to[axis]) : to[axis];
  return result;
}

void refuseNonLayouts(llvm::StringRef name) {
  if (name.starts_with("wino") || name == "rnn_packed" || name.ends_with("_p"))
    fail("'{}' is a packed format, which is opaque and machine-specific; reorder the tensor to a "
         "plain one such as {} with the library that packed it",
         name.str(), name.starts_with("wino") ? "oihw" : "ldigo");
  if (llvm::is_contained({"any", "blocked", "undef", "format_undef", "format_last"}, name))
    fail("'{}' is a placeholder, and not a layout; name one such as nhwc or nChw16c", name.str());
}

std::vector<int64_t> parseStrides(llvm::StringRef text) {
  std::vector<int64_t> strides;
  for (llvm::StringRef part : llvm::split(text, 'x')) {
    uint32_t stride = 0;
    if (part.getAsInteger(10, stride))
      fail("'{}' is not a stride from 0 to 2^32 - 1; write one for each axis, as in strides:12x1x4",
           part.str());
    strides.push_back(stride);
  }
  return strides;
}

std::vector<Layout::Block> parseBlocks(llvm::StringRef name, llvm::StringRef axes) {
  std::vector<Layout::Block> blocks;
  int64_t room = kMaxBlockElements;
  for (llvm::StringRef rest = name.drop_front(axes.size()); !rest.empty();
       rest = rest.drop_front()) {
    int64_t size = 0;
    if (rest[0] == '0' || rest.consumeInteger(10, size) || size < 1 || rest.empty() ||
        !axes.contains(rest[0]))
      fail("'{}' is not a layout: each block needs a positive size and one of the letters {}, as "
           "in nChw16c",
           name.str(), axes.str());
    room /= size;
    if (room == 0)
      fail("the blocks of '{}' hold more than {} elements; use smaller ones", name.str(),
           kMaxBlockElements);
    blocks.push_back({static_cast<int64_t>(axes.find(rest[0])), size});
  }
  return blocks;
}

/// Also takes MKL-DNN's names, such as s8 and f32.
ElementType parseElementType(llvm::StringRef text) {
  std::vector<std::string_view> names;
  for (const ElementType &type : kElementTypes) {
    if (type.isEncoded())
      continue;
    char kind = type.isSigned() ? 's' : static_cast<char>(type.kind);
    if (text == llvm::StringRef(type.name) ||
        (!type.isBool() && text == fmt::format("{}{}", kind, 8 * type.bytes)))
      return type;
    names.push_back(type.name);
  }
  fail("'{}' is not an element type; use one of {}", text.str(), fmt::join(names, ", "));
}

} // namespace

LayoutTag LayoutTag::parse(std::string_view text) {
  LayoutTag tag;
  llvm::StringRef name = text;
  if (name.consume_front(kStrides)) {
    tag.strides = parseStrides(name);
    return tag;
  }
  name.consume_front("mkldnn_");
  refuseNonLayouts(name);
  tag.hasCompensation = name.consume_back(kCompensated);

  std::string letters = name.take_while(llvm::isAlpha).lower();
  for (const std::string &family : axisFamilies())
    if (std::ranges::is_permutation(letters, family))
      tag.axes = family;
  if (tag.axes.empty())
    fail("'{}' is not a layout: it must name each axis once, as nhwc, OIhw8i8o and aBcd16b do, or "
         "give strides, as strides:12x1x4 does",
         text);
  std::vector<int64_t> order;
  for (char letter : letters)
    order.push_back(static_cast<int64_t>(tag.axes.find(letter)));
  tag.layout = Layout(order, parseBlocks(name, tag.axes));

  if (!llvm::StringRef(tag.str()).starts_with(name))
    fail("'{}' is not a layout: just the axes that have blocks are capitals, as in {}", text,
         tag.str());
  if (tag.hasCompensation && !tag.axes.starts_with("oi") && !tag.axes.starts_with("goi"))
    fail("'{}' is not a layout: only weights have a compensation, as in hwio_s8s8", text);
  return tag;
}

std::string LayoutTag::str() const {
  if (isStrided())
    return fmt::format("{}{}", kStrides.str(), fmt::join(strides, "x"));
  std::string name =
      layout.isRowMajor() ? axes : renamed(layout.str(), kGenericAxes.take_front(rank()), axes);
  return hasCompensation ? name + kCompensated.str() : name;
}

Layout parseLayoutTag(std::string_view text) {
  LayoutTag tag = LayoutTag::parse(text);
  if (tag.isStrided() || tag.hasCompensation)
    fail("'{}' can store only a model's input or output; name a layout such as nhwc or nChw16c",
         text);
  return tag.layout;
}

StorageFormat StorageFormat::parse(std::string_view text) {
  size_t tagEnd = text.find(':', text.starts_with(kStrides) ? kStrides.size() : 0);
  StorageFormat format{LayoutTag::parse(text.substr(0, tagEnd)), std::nullopt};
  if (tagEnd != std::string_view::npos) {
    llvm::StringRef rest = text.substr(tagEnd + 1);
    auto [type, rounding] = rest.split(':');
    format.element = parseElementType(type);
    if (rest.contains(':') && rounding != "nearest" && rounding != "down")
      fail("'{}' is not a rounding mode; use nearest or down", rounding.str());
    format.rounding = rounding == "down" ? Rounding::Down : Rounding::Nearest;
  }
  if (format.tag.hasCompensation) {
    ElementType int8 = findElementType(OPWEAVE_INT8).value();
    if (format.element.value_or(int8) != int8)
      fail("{} stores int8, and no other type", format.tag.str());
    format.element = int8;
  }
  return format;
}

} // namespace opweave
