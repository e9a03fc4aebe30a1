#include "opweave/Support/Layout.h"

#include "opweave/Support/Error.h"

#include <gtest/gtest.h>

namespace opweave::test {
namespace {

TEST(Layout, PrintsAndParses) {
  EXPECT_EQ(Layout::channelsLast(4).str(), "acdb");
  EXPECT_EQ(Layout::parse("aBcd16b"), Layout({0, 1, 2, 3}, {{1, 16}}));
  EXPECT_EQ(Layout::parse("ABcd4b16a4b").str(), "ABcd4b16a4b");
  EXPECT_TRUE(Layout::parse("abc").isRowMajor());
  for (const char *tag : {"aab", "ac", "ab8b", "aB0b", "aB8c", "aB8"})
    EXPECT_THROW(Layout::parse(tag), Error) << tag;
}

TEST(Layout, BlocksPadTheirAxis) {
  Dim n = Dim::symbol("n");
  EXPECT_EQ(Layout::parse("aBc8b").storedShape({n, 17, 5}), (Shape{n, 3, 5, 8}));
  EXPECT_EQ(Layout::parse("Ba8b").storedShape({3, n}), (Shape{ceilDiv(n, 8), 3, 8}));
}

TEST(Layout, Offsets) {
  EXPECT_EQ(Layout().offset({1, 9, 2}, {2, 17, 5}), 85 + 45 + 2);
  EXPECT_EQ(Layout::channelsLast(3).offset({1, 9, 2}, {2, 17, 5}), 85 + 34 + 9);
  EXPECT_EQ(Layout::parse("aBc8b").offset({1, 9, 2}, {2, 17, 5}), 120 + 40 + 16 + 1);
}

TEST(Layout, LogicalIndexUndoesOffset) {
  Shape shape{5, 7, 3};
  for (const char *tag : {"abc", "cab", "aBc4b", "BcA2a3b", "ABc2b4a2b"}) {
    Layout layout = Layout::parse(tag);
    Shape stored = layout.storedShape(shape);
    for (int64_t offset = 0; offset < product(stored).constant(); ++offset)
      ASSERT_EQ(layout.offset(layout.logicalIndex(delinearize(offset, stored)), shape), offset)
          << tag;
  }
}

TEST(Layout, DifferentLayoutsMayStoreAlike) {
  EXPECT_TRUE(Layout::channelsLast(4).storesLike({}, {2, 8, 1, 1}));
  EXPECT_FALSE(Layout::channelsLast(4).storesLike({}, {2, 8, 1, Dim::symbol("w")}));
  EXPECT_TRUE(Layout::parse("aB8b").storesLike({}, {3, 16}));
  EXPECT_FALSE(Layout::parse("aB8b").storesLike({}, {1, 15}));
}

} // namespace
} // namespace opweave::test
