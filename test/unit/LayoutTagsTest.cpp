#include "opweave/Support/LayoutTags.h"

#include "opweave/Support/Error.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace opweave::test {
namespace {

std::string refusalOf(std::string_view text) {
  try {
    StorageFormat::parse(text);
    return "";
  } catch (const Error &error) {
    return error.what();
  }
}

TEST(LayoutTags, NamesAreGenericTagsInOtherLetters) {
  const std::map<std::string, std::string> generic{{"x", "a"},
                                                   {"io", "ba"},
                                                   {"mkldnn_nhwc", "acdb"},
                                                   {"chwn", "bcda"},
                                                   {"hwigo", "decab"},
                                                   {"ntc", "bac"},
                                                   {"ldsnc", "abcde"},
                                                   {"ldgoi", "abdec"},
                                                   {"nCdhw16c", "aBcde16b"},
                                                   {"oIhw8i", "aBcd8b"},
                                                   {"Goihw16g", "Abcde16a"},
                                                   {"OhIw16o4i", "AcBd16a4b"},
                                                   {"gIOdhw8o16i2o", "aCBdef8b16c2b"}};
  for (const auto &[name, tag] : generic) {
    EXPECT_EQ(parseLayoutTag(name), Layout::parse(tag)) << name;
    EXPECT_EQ(parseLayoutTag(tag), Layout::parse(tag)) << tag;
    EXPECT_EQ(LayoutTag::parse(tag).str(), tag);
  }
}

TEST(LayoutTags, EveryNamedFormatPrintsAsItWasRead) {
  std::ifstream file(OPWEAVE_SHARED "/definitions/mkldnn-enums.json");
  if (!file)
    GTEST_SKIP() << "no ../shared/definitions";
  std::vector<std::string> names = nlohmann::json::parse(file)["mkldnn_memory_format_t"], refused;
  for (std::string name : names) {
    name = name.substr(0, name.find(' '));
    if (refusalOf(name).empty())
      EXPECT_EQ("mkldnn_" + LayoutTag::parse(name).str(), name);
    else
      refused.push_back(name);
  }
  EXPECT_EQ(refused, (std::vector<std::string>{"mkldnn_format_undef", "mkldnn_any",
                                               "mkldnn_blocked", "mkldnn_wino_fmt",
                                               "mkldnn_rnn_packed", "mkldnn_format_last"}));
}

TEST(LayoutTags, StridesAndCompensationAreMoreThanALayout) {
  EXPECT_EQ(LayoutTag::parse("strides:12x0x4").strides, (std::vector<int64_t>{12, 0, 4}));
  EXPECT_EQ(LayoutTag::parse("hwio_s8s8").layout, Layout::parse("cdba"));
  for (const char *tag : {"strides:12x0x4", "hwio_s8s8", "Goiw16g_s8s8"}) {
    EXPECT_EQ(LayoutTag::parse(tag).str(), tag);
    EXPECT_THROW(parseLayoutTag(tag), Error) << tag;
  }
}

TEST(LayoutTags, AFormatMayAddATypeAndARounding) {
  EXPECT_EQ(StorageFormat::parse("nhwc").element, std::nullopt);
  EXPECT_EQ(StorageFormat::parse("nhwc:u8").element, kUInt8);
  EXPECT_EQ(StorageFormat::parse("nhwc:s32").rounding, Rounding::Nearest);
  EXPECT_EQ(StorageFormat::parse("hwio_s8s8").element, findElementType("int8"));
  StorageFormat strided = StorageFormat::parse("strides:1x8:int32:down");
  EXPECT_EQ(strided.tag.rank(), 2);
  EXPECT_EQ(strided.element, kInt32);
  EXPECT_EQ(strided.rounding, Rounding::Down);
}

TEST(LayoutTags, RefusalsGiveTheCause) {
  const std::map<std::string, std::vector<std::string>> refused{
      {"opaque and machine-specific", {"wino_fmt", "mkldnn_rnn_packed", "ldigo_p", "ldgoi_p"}},
      {"placeholder", {"any", "mkldnn_blocked", "undef"}},
      {"name each axis once", {"", "nhw", "nhwcc", "abd", "nchi", "16c", "abcdefghijklm"}},
      {"each block needs",
       {"nChw8", "nChw0c", "nChw08c", "nChw8o", "nChw8C", "nChw8cc", "nchw_u8", "nChw-8c",
        "nChw99999999999999999999c"}},
      {"hold more than", {"AB2048a2048b"}},
      {"capitals, as in nChw8c", {"nchw8c", "NChw8c"}},
      {"capitals, as in nhwc", {"NHWC"}},
      {"only weights", {"nhwc_s8s8", "abcd_s8s8"}},
      {"stores int8", {"hwio_s8s8:float32"}},
      {"not a stride", {"strides:", "strides:1x", "strides:-1x2", "strides:4294967296"}},
      {"not an element type", {"nhwc:", "nhwc:bf16", "nhwc:down"}},
      {"not a rounding mode", {"nhwc:int8:", "nhwc:int8:up", "nhwc:int8:down:down"}}};
  for (const auto &[cause, texts] : refused)
    for (const std::string &text : texts)
      EXPECT_NE(refusalOf(text).find(cause), std::string::npos) << text << ": " << refusalOf(text);
}

} // namespace
} // namespace opweave::test
