// Operators whose positions come from data.
#include "opweave/Operators/Lookups.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Scans.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

/// As int64, counted from the start. What is out of range stays so.
Tensor wrap(Tensor indices, const Dim &size) {
  if (!indices.element().isInteger())
    fail("the indices are {}, and must be integers", indices.element().name);
  if (indices.element() == kUInt64)
    indices = minimum(indices, indices.likeSize(size));
  bool isSigned = indices.element().isSigned();
  indices = cast(indices, kInt64);
  return isSigned ? where(indices < 0, indices + indices.likeSize(size), indices) : indices;
}

Tensor clampTo(Tensor positions, const Dim &size) {
  return clamp(positions, positions.like(0), positions.likeSize(size - 1));
}

/// The row-major offset of `coordinates` in `shape`. Out of range, it is clamped or else -1.
Tensor offsetOf(std::span<const Tensor> coordinates, std::span<const Dim> shape, bool clamps) {
  Tensor offset = coordinates[0].like(0), isInside = cast(offset.like(1), kBool);
  for (auto [coordinate, size] : llvm::zip(coordinates, shape)) {
    offset = offset * offset.likeSize(size) + (clamps ? clampTo(coordinate, size) : coordinate);
    isInside = isInside & (0 <= coordinate) & (coordinate < coordinate.likeSize(size));
  }
  return clamps ? offset : where(isInside, offset, offset.like(-1));
}

/// The offset in `x` of what each of `indices` picks along `axis`.
Tensor elementOffsets(Tensor x, Tensor indices, int64_t axis, bool clamps) {
  axis = x.axis(axis);
  if (indices.rank() != x.rank())
    fail("the indices {} need the rank of {}", str(indices.shape()), str(x.shape()));
  std::span<const Dim> shape = x.shape();
  auto stride = [&](int64_t i) { return x.graph().size(product(shape.subspan(i + 1))); };
  Tensor along = wrap(indices, shape[axis]);
  along = clamps ? clampTo(along, shape[axis]) : offsetOf({&along, 1}, shape.subspan(axis), false);
  Tensor offsets = along * stride(axis);
  for (int64_t i = 0; i < x.rank(); ++i)
    if (i != axis) {
      x.graph().require(shape[i] - indices.size(i), fmt::format("the indices {} must fit into {}",
                                                                str(indices.shape()), str(shape)));
      offsets = offsets + positionsAlong(indices, i) * stride(i);
    }
  return clamps ? offsets : where(along < 0, along, offsets);
}

/// `x` with its first axes merged, and for each tuple of `indices` the row of that which it picks.
std::pair<Tensor, Tensor> tupleRows(Tensor x, Tensor indices, int64_t batchRank, bool clamps) {
  Dim length = indices.size(-1);
  if (!length.isConstant() || length == 0 || batchRank + length.constant() > x.rank() ||
      batchRank >= indices.rank())
    fail("the index tuples {} do not fit {}", str(indices.shape()), str(x.shape()));
  std::span<const Dim> shape = x.shape();
  std::vector<Tensor> coordinates;
  for (int64_t i = 0; i < batchRank + length.constant(); ++i)
    coordinates.push_back(i < batchRank ? positionsAlong(indices, i)
                                        : wrap(take(indices, -1, i - batchRank, 1), shape[i]));
  Shape rows(shape.begin() + std::ssize(coordinates), shape.end());
  rows.insert(rows.begin(), product(shape.first(coordinates.size())));
  return {reshape(x, rows), squeeze(offsetOf(coordinates, shape, clamps), {-1})};
}

Tensor flat(Tensor x) { return reshape(x, {product(x.shape())}); }

/// `weave.scatter` can only replace and add. For other functions, sorting brings the updates of
/// each row together, and the last of them stores their total.
Tensor scatterSorted(weave::Function function, Tensor table, Tensor rows, Tensor updates) {
  Dim count = rows.size(0);
  if (count == 0)
    return table;
  auto [sorted, order] = topK(rows, 0, count, true);
  auto combine = [=](Tensor a, Tensor b) { return elementwise(function, {a, b}); };
  Tensor totals = scanByDoubling(gatherAt(updates, order, 0), 0, combine, unsqueeze(sorted, {1}));
  Tensor none = sorted.like(-1), next = pad(sorted, {-1}, {1}, none);
  return scatterAt(table, where(equal(sorted, next), none, sorted),
                   combine(gatherClamped(table, sorted, 0), totals), 0);
}

/// Scatters along the first axis.
Tensor scatterRows(Tensor table, Tensor rows, Tensor updates, Combiner combiner) {
  using weave::Function;
  if (combiner == Combiner::Replace)
    return scatterAt(table, rows, updates, 0);
  if (table.element() == kBool)
    return cast(scatterRows(cast(table, kInt32), rows, cast(updates, kInt32), combiner), kBool);
  if (combiner == Combiner::Add)
    return scatterAt(table, rows, updates, 0, /*adds=*/true);
  table = flatten(table, 1);
  rows = flat(rows);
  updates = reshape(updates, {rows.size(0), table.size(1)});
  if (combiner == Combiner::Mean) {
    auto ones = [&](Tensor x) { return broadcastTo(x.like(1), {x.size(0), 1}); };
    ElementType wide = table.element().isFloat() ? table.element() : kInt64;
    Tensor sums = scatterRows(cast(table, wide), rows, cast(updates, wide), Combiner::Add);
    Tensor counts = scatterRows(ones(sums), rows, ones(cast(updates, wide)), Combiner::Add);
    return cast((wide.isFloat() ? sums : sums - floorMod(sums, counts)) / counts, table.element());
  }
  return scatterSorted(combiner == Combiner::Mul   ? Function::Mul
                       : combiner == Combiner::Max ? Function::Max
                                                   : Function::Min,
                       table, rows, updates);
}

} // namespace

Tensor gatherAt(Tensor x, Tensor positions, int64_t axis) {
  return x.graph().create<weave::GatherOp>(x.type(), x.value(), positions.value(), x.axis(axis));
}

Tensor gather(Tensor x, Tensor indices, int64_t axis) {
  axis = x.axis(axis);
  Dim size = x.size(axis);
  if (indices.rank() == 0)
    if (std::optional<HostTensor> constant = evaluateConstant(indices.value())) {
      Dim position = constant->values<int64_t>()[0];
      std::string message =
          fmt::format("index {} is out of range for a size of {}", position.str(), size.str());
      x.graph().require(size + position, message);
      x.graph().require(size - 1 - position, message);
      return squeeze(take(x, axis, position.constant() < 0 ? size + position : position, 1, 1),
                     {axis});
    }
  return gatherAt(x, wrap(indices, size), axis);
}

Tensor checkedPositions(Tensor indices, const Dim &size) {
  return gather(indices.graph().iota(size), indices, 0);
}

Tensor gatherClamped(Tensor x, Tensor indices, int64_t axis) {
  return gatherAt(x, clampTo(wrap(indices, x.size(axis)), x.size(axis)), axis);
}

Tensor gatherElements(Tensor x, Tensor indices, int64_t axis) {
  return gatherAt(flat(x), elementOffsets(x, indices, axis, true), 0);
}

Tensor gatherNd(Tensor x, Tensor indices, int64_t batchRank) {
  auto [table, rows] = tupleRows(x, indices, batchRank, true);
  return gatherAt(table, rows, 0);
}

Tensor scatterAt(Tensor x, Tensor positions, Tensor updates, int64_t axis, bool adds) {
  Tensor lines = aroundAxis(x, axis);
  positions = flat(positions);
  updates = reshape(updates, {lines.size(0), positions.size(0), lines.size(2)});
  return reshape(x.graph().create<weave::ScatterOp>(x.type(), lines.value(), positions.value(),
                                                    updates.value(), adds),
                 x.shape());
}

Tensor scatterElements(Tensor x, Tensor indices, Tensor updates, int64_t axis) {
  return scatterElements(x, indices, updates, axis, Combiner::Replace);
}

Tensor scatterElements(Tensor x, Tensor indices, Tensor updates, int64_t axis, Combiner combiner) {
  return reshape(scatterRows(flat(x), elementOffsets(x, indices, axis, false),
                             conform(updates, indices.shape()), combiner),
                 x.shape());
}

Tensor scatterNd(Tensor x, Tensor indices, Tensor updates) {
  return scatterNd(x, indices, updates, Combiner::Replace);
}

Tensor scatterNd(Tensor x, Tensor indices, Tensor updates, Combiner combiner) {
  auto [table, rows] = tupleRows(x, indices, 0, false);
  return reshape(scatterRows(table, rows, updates, combiner), x.shape());
}

Tensor unpool(Tensor values, Tensor positions, const Shape &shape) {
  Tensor zeros = broadcastTo(values.like(0), {product(shape)});
  return reshape(scatterAt(zeros, cast(positions, kInt64), values, 0), shape);
}

Tensor oneHot(Tensor indices, int64_t axis, const Dim &depth, Tensor off, Tensor on) {
  Tensor positions = alongAxis(indices.graph().iota(depth), axis, indices.rank());
  return where(equal(wrap(indices, depth), positions), on, off);
}

Tensor reversePrefixes(Tensor x, Tensor lengths, int64_t axis) {
  Tensor positions = positionsAlong(x, axis);
  lengths = clampTo(wrap(maximum(lengths, 0), x.size(axis)), x.size(axis) + 1);
  return gatherElements(
      x, broadcastTo(where(positions < lengths, lengths - 1 - positions, positions), x.shape()),
      axis);
}

} // namespace opweave::ops
