#include "opweave/Support/Layout.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <numeric>

namespace opweave {

std::vector<int64_t> identityOrder(int64_t rank) {
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

bool isPermutation(std::span<const int64_t> order) {
  return std::ranges::is_permutation(order, identityOrder(std::ssize(order)));
}

Layout::Layout(std::vector<int64_t> order, std::vector<Block> blocks)
    : axisOrder(std::move(order)), innerBlocks(std::move(blocks)) {
  if (!isPermutation(axisOrder))
    fail("a layout must name each axis once");
  for (const Block &block : innerBlocks)
    if (block.axis < 0 || block.axis >= std::ssize(axisOrder) || block.size < 1)
      fail("a layout's block needs an axis of the tensor and a positive size");
  if (innerBlocks.empty() && std::ranges::is_sorted(axisOrder))
    axisOrder.clear();
}

Layout Layout::channelsLast(int64_t rank) {
  std::vector<int64_t> order = identityOrder(rank);
  if (rank > 2)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return Layout(order);
}

Layout Layout::parse(std::string_view tag) {
  llvm::StringRef rest = tag;
  std::vector<int64_t> order;
  for (; !rest.empty() && llvm::isAlpha(rest[0]); rest = rest.drop_front())
    order.push_back(llvm::toLower(rest[0]) - 'a');
  std::vector<Block> blocks;
  for (int64_t size = 0; !rest.consumeInteger(10, size) && !rest.empty(); rest = rest.drop_front())
    blocks.push_back({rest[0] - 'a', size});
  Layout layout(order, blocks);
  if (layout.isRowMajor() ? tag.size() != order.size() || llvm::any_of(tag, llvm::isUpper)
                          : layout.str() != tag)
    fail("'{}' is not a layout such as acdb or aBcd16b", tag);
  return layout;
}

std::string Layout::str() const {
  std::string tag;
  for (int64_t axis : axisOrder) {
    bool isBlocked = std::ranges::count(innerBlocks, axis, &Block::axis) > 0;
    tag += static_cast<char>((isBlocked ? 'A' : 'a') + axis);
  }
  for (const Block &block : innerBlocks)
    tag += fmt::format("{}{}", block.size, static_cast<char>('a' + block.axis));
  return tag;
}

std::vector<int64_t> Layout::order(int64_t rank) const {
  return isRowMajor() ? identityOrder(rank) : axisOrder;
}

int64_t Layout::blockedSize(int64_t axis) const {
  int64_t size = 1;
  for (const Block &block : innerBlocks)
    size *= block.axis == axis ? block.size : 1;
  return size;
}

Shape Layout::storedShape(const Shape &shape) const {
  Shape stored;
  for (int64_t axis : order(std::ssize(shape)))
    stored.push_back(ceilDiv(shape[axis], blockedSize(axis)));
  for (const Block &block : innerBlocks)
    stored.emplace_back(block.size);
  return stored;
}

Index Layout::logicalIndex(const Index &stored) const {
  int64_t rank = std::ssize(stored) - std::ssize(innerBlocks);
  Index index = unpermute(Index(stored.begin(), stored.begin() + rank), order(rank));
  for (size_t i = 0; i < innerBlocks.size(); ++i) {
    auto [axis, size] = innerBlocks[i];
    index[axis] = index[axis] * size + stored[rank + i];
  }
  return index;
}

Dim Layout::offset(const Index &index, const Shape &shape) const {
  Index outer = index, inner(innerBlocks.size());
  for (size_t i = innerBlocks.size(); i-- > 0;) {
    auto [axis, size] = innerBlocks[i];
    Dim block = isNonNegative(size - shape[axis]) ? 0 : floorDiv(outer[axis], size);
    inner[i] = outer[axis] - block * size;
    outer[axis] = block;
  }
  Index stored = permute(outer, order(std::ssize(shape)));
  stored.insert(stored.end(), inner.begin(), inner.end());
  return linearize(stored, storedShape(shape));
}

bool Layout::storesLike(const Layout &other, const Shape &shape) const {
  Index index = VariableSource().next(shape);
  return offset(index, shape) == other.offset(index, shape) &&
         product(storedShape(shape)) == product(other.storedShape(shape));
}

} // namespace opweave
