// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into
// blocks. A node of a dense level has all its children. A compressed level lists them.
#include "File.h"

#include "opweave/Support/Error.h"
#include "opweave/Support/Limits.h"

#include "llvm/ADT/STLExtras.h"

#include "llvm/ADT/Sequence.h"

namespace opweave::tflite {
namespace {

struct Level {
  /// A step along it, in elements of the dense tensor.
  int64_t size, stride;
  bool isDense;
  std::vector<int64_t> segments, indices;
};

std::vector<int64_t> readIndices(schema::SparseIndexVector type, const void *table) {
  if (table && type == schema::SparseIndexVector::Int32Vector)
    return listOf(static_cast<const schema::Int32Vector *>(table)->values());
  if (table && type == schema::SparseIndexVector::Uint16Vector)
    return listOf(static_cast<const schema::Uint16Vector *>(table)->values());
  if (table && type == schema::SparseIndexVector::Uint8Vector)
    return listOf(static_cast<const schema::Uint8Vector *>(table)->values());
  return {};
}

void expect(bool holds) {
  if (!holds)
    fail("its sparsity does not fit its shape and its elements");
}

std::vector<Level> readLevels(std::vector<int64_t> sizes,
                              const schema::SparsityParameters &sparsity) {
  std::vector<int64_t> order = listOf(sparsity.traversal_order()),
                       blocked = listOf(sparsity.block_map()), strides = rowMajorStrides(sizes);
  auto stored = tablesOf(sparsity.dim_metadata());
  int64_t rank = std::ssize(sizes);
  expect(std::ssize(blocked) <= rank && stored.size() == rank + blocked.size() &&
         std::ranges::is_permutation(order, llvm::to_vector(llvm::seq(std::ssize(stored)))));
  for (int64_t axis : blocked) {
    int64_t block = stored[llvm::find(order, std::ssize(sizes)) - order.begin()]->dense_size();
    expect(axis >= 0 && axis < rank && block > 0 && sizes[axis] % block == 0);
    sizes.push_back(block);
    strides.push_back(strides[axis]);
    sizes[axis] /= block;
    strides[axis] *= block;
  }
  std::vector<Level> levels;
  for (auto [axis, level] : llvm::zip(order, stored))
    levels.push_back({sizes[axis], strides[axis], level->format() == schema::DimensionType::DENSE,
                      readIndices(level->array_segments_type(), level->array_segments()),
                      readIndices(level->array_indices_type(), level->array_indices())});
  return levels;
}

void fill(HostTensor &dense, int64_t offset, std::span<const Level> levels, int64_t node,
          const HostTensor &values) {
  if (levels.empty()) {
    expect(node < values.size());
    int64_t bytes = dense.type().bytes;
    std::copy_n(values.data() + node * bytes, bytes, dense.data() + offset * bytes);
    return;
  }
  const Level &level = levels.front();
  if (level.isDense) {
    for (int64_t i = 0; i < level.size; ++i)
      fill(dense, offset + i * level.stride, levels.subspan(1), node * level.size + i, values);
    return;
  }
  expect(node + 1 < std::ssize(level.segments));
  int64_t first = level.segments[node], end = level.segments[node + 1];
  expect(first >= 0 && first <= end && end <= std::ssize(level.indices));
  for (int64_t child = first; child < end; ++child) {
    expect(level.indices[child] >= 0 && level.indices[child] < level.size);
    fill(dense, offset + level.indices[child] * level.stride, levels.subspan(1), child, values);
  }
}

} // namespace

HostTensor densify(const HostTensor &values, const std::vector<int64_t> &shape,
                   const schema::SparsityParameters &sparsity) {
  if (checkedByteCount(values.type(), shape) > limits::kSparseBytes)
    fail("a sparse tensor may stand for at most {} GiB", limits::kSparseBytes >> 30);
  HostTensor dense(values.type(), shape);
  if (dense.size() > 0)
    fill(dense, 0, readLevels(shape, sparsity), 0, values);
  return dense;
}

} // namespace opweave::tflite
