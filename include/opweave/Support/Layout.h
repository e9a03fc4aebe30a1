#pragma once

#include "opweave/Support/Dim.h"

namespace opweave {

/// How a tensor lies in memory: an order of its axes, outermost first, then inner blocks. A blocked
/// axis is padded to whole blocks. The default value is row-major at any rank.
class Layout {
public:
  struct Block {
    int64_t axis, size;
    bool operator==(const Block &) const = default;
  };

  Layout() = default;
  explicit Layout(std::vector<int64_t> order, std::vector<Block> blocks = {});
  /// Axis 1 innermost.
  static Layout channelsLast(int64_t rank);
  /// Reads a tag with a letter for each axis: "acdb" is NHWC, and "aBcd16b" is nChw16c.
  static Layout parse(std::string_view tag);

  bool isRowMajor() const { return axisOrder.empty(); }
  bool fitsRank(int64_t rank) const { return isRowMajor() || std::ssize(axisOrder) == rank; }
  std::vector<int64_t> order(int64_t rank) const;
  const std::vector<Block> &blocks() const { return innerBlocks; }
  /// The product of the blocks of `axis`.
  int64_t blockedSize(int64_t axis) const;

  /// The shape of the row-major array that stores a tensor of `shape`, padding included.
  Shape storedShape(const Shape &shape) const;
  /// The tensor's index for an index of that array. In padding, it is past the tensor's end.
  Index logicalIndex(const Index &stored) const;
  /// In elements.
  Dim offset(const Index &index, const Shape &shape) const;
  /// Whether both put each element of `shape` at the same offset.
  bool storesLike(const Layout &other, const Shape &shape) const;

  std::string str() const;
  bool operator==(const Layout &) const = default;

private:
  std::vector<int64_t> axisOrder;
  std::vector<Block> innerBlocks;
};

std::vector<int64_t> identityOrder(int64_t rank);
bool isPermutation(std::span<const int64_t> order);

/// Element i of the result is `values[order[i]]`.
template <typename T>
std::vector<T> permute(const std::vector<T> &values, std::span<const int64_t> order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (int64_t axis : order)
    result.push_back(values[axis]);
  return result;
}

/// Undoes `permute`.
template <typename T>
std::vector<T> unpermute(const std::vector<T> &values, std::span<const int64_t> order) {
  std::vector<T> result(values.size());
  for (size_t i = 0; i < order.size(); ++i)
    result[order[i]] = values[i];
  return result;
}

} // namespace opweave
