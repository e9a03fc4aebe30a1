// Operators whose positions come from data.
#include "Tables.h"
#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Lookups.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Operators/Selections.h"

namespace opweave::ops {
namespace {

using weave::Function;

Tensor batchedGather(const Node &n) {
  Tensor x = n[0], indices = n[1];
  int64_t axis = x.axis(n.integer("axis")), batchRank = n.integer("batch_dims");
  batchRank += batchRank < 0 ? indices.rank() : 0;
  if (batchRank < 0 || batchRank > std::min(axis, indices.rank()))
    fail("batch_dims must not exceed the axis or the rank of the indices");
  std::span<const Dim> shape = x.shape();
  Dim batch = product(shape.first(batchRank)), inner = product(shape.subspan(axis + 1)),
      outer = product(shape.subspan(batchRank, axis - batchRank));
  Shape result(shape.begin(), shape.begin() + axis);
  llvm::append_range(result, llvm::drop_begin(indices.shape(), batchRank));
  llvm::append_range(result, shape.subspan(axis + 1));
  Tensor rows = reshape(n.graph().iota(batch * outer), {batch, outer, 1});
  Tensor within = reshape(checkedPositions(indices, shape[axis]),
                          {batch, 1, product(std::span(indices.shape()).subspan(batchRank))});
  return reshape(gatherAt(reshape(x, {batch * outer * shape[axis], inner}),
                          rows * rows.likeSize(shape[axis]) + within, 0),
                 result);
}

/// Only the rows that it picks are dequantized.
Tensor embedding(const Node &n) {
  TensorInfo info = inputInfo(n, 1);
  Tensor rows = gather(n[1], n[0], 0);
  if (!typeAttribute(n).isFloat())
    return rows;
  if (!info.isPerAxis() || info.axis != 0 || n[0].rank() != 1)
    return info.isPerAxis() ? gather(realInput(n, 1), n[0], 0) : toReal(rows, info);
  auto picked = [&](Tensor all) {
    return alongAxis(gather(conform(all, {n[1].size(0)}), n[0], 0), 0, rows.rank());
  };
  return dequantize(rows, picked(n.graph().vector(kFloat32, info.scales)),
                    picked(n.graph().vector(info.type, info.offsets)));
}

Tensor updateFrom(Tensor x, Tensor update, Tensor start, int64_t axis) {
  if (axis == x.rank())
    return update;
  Dim room = x.size(axis) - update.size(axis);
  if (room == 0)
    return updateFrom(x, update, start, axis + 1);
  x.graph().require(room, "the update must fit into the input");
  Tensor positions = x.graph().iota(update.size(axis)) +
                     clamp(take(start, 0, axis, 1), start.like(0), start.likeSize(room));
  return scatterAt(x, positions, updateFrom(gatherAt(x, positions, axis), update, start, axis + 1),
                   axis);
}

Tensor updateSlice(const Node &n) {
  if (n[1].rank() != n[0].rank() || n[1].element() != n[0].element())
    fail("the update must have the input's rank and type");
  return updateFrom(n[0], n[1], conform(cast(n[2], kInt64), {n[0].rank()}), 0);
}

Tensor oneHotAlong(const Node &n) {
  int64_t axis = n.integer("axis");
  Tensor indices = unsqueeze(cast(n[0], kInt64), {axis});
  Dim depth = measure(n[1]);
  return oneHot(where(indices < 0, indices.likeSize(depth), indices), axis, depth,
                reshape(n[3], {}), reshape(n[2], {}));
}

Tensor sparseToDense(const Node &n) {
  Tensor indices = n[0].rank() == 2 ? n[0] : reshape(n[0], {product(n[0].shape()), 1});
  return scatterNd(broadcastTo(reshape(n[3], {}), n.sizes(1)), indices,
                   broadcastTo(n[2], {indices.size(0)}));
}

/// A negative id is left out.
Tensor combineSegments(const Node &n, const Dim &count, Combiner combiner, double empty) {
  Tensor data = n[0], ids = cast(n[1], kInt64);
  if (ids.rank() > data.rank())
    fail("the ids {} do not fit {}", str(ids.shape()), str(data.shape()));
  Shape shape(data.shape().begin() + ids.rank(), data.shape().end());
  shape.insert(shape.begin(), count);
  return scatterNd(broadcastTo(data.like(empty), shape),
                   unsqueeze(where(ids < 0, ids.likeSize(count), ids), {-1}), data, combiner);
}

Adapter unsortedSegments(Combiner combiner, double empty) {
  return [=](const Node &n) { return combineSegments(n, measure(n[2]), combiner, empty); };
}

Tensor select(const Node &n) {
  bool isPerRow = n[0].rank() == 1 && n[1].rank() > 1;
  return where(isPerRow ? alongAxis(n[0], 0, n[1].rank()) : n[0], n[1], n[2]);
}

Results largest(const Node &n) {
  auto [values, positions] = topK(n[0], -1, measure(n[1]), /*largest=*/true);
  return std::pair(values, cast(positions, typeAttribute(n)));
}

Results unique(const Node &n) {
  Tensor x = conform(n[0], {n[0].size(0)});
  Distinct found = distinctRows(unsqueeze(x, {1}), /*isSorted=*/false);
  return std::pair(gatherAt(x, found.firsts, 0), cast(found.groups, typeAttribute(n)));
}

/// Each turn takes the best box that is left, and lowers or drops the scores of its overlaps.
Results suppress(const Node &n) {
  Graph &graph = n.graph();
  Tensor corners = conform(floatInput(n, 0), {n[1].size(0), 4});
  auto edge = [&](Function pick, int64_t axis) {
    return squeeze(elementwise(pick, {take(corners, 1, axis, 1), take(corners, 1, axis + 2, 1)}),
                   {1});
  };
  Boxes boxes{edge(Function::Min, 0), edge(Function::Min, 1), edge(Function::Max, 0),
              edge(Function::Max, 1)};
  Tensor maxOverlap = reshape(n[3], {}), minScore = reshape(n[4], {});
  Tensor scores = conform(floatInput(n, 1), {corners.size(0)});
  Tensor gone = scores.like(-std::numeric_limits<double>::infinity());
  auto candidates = [&](Tensor all) { return where(minScore < all, all, gone); };
  auto anyLeft = [&](Tensor all) { return gone < reduce(Function::Max, all, {0}); };
  auto takeBest = [&](Tensor, const Tensors &left) {
    Tensor best = argExtreme(Function::Max, left[0], {0}, /*takesLast=*/false);
    auto at = [&](Tensor all) { return gatherAt(all, best, 0); };
    Tensor overlap =
        overlapOf({at(boxes.top), at(boxes.left), at(boxes.bottom), at(boxes.right)}, boxes);
    Tensor next = left[0];
    if (n.hasInput(5))
      next = where(0 < n[5], next * exp(-0.5 / n[5] * overlap * overlap), next);
    next = where((overlap < maxOverlap) & !equal(positionsAlong(next, 0), best), candidates(next),
                 gone);
    return Turn{
        anyLeft(next), {next}, {cast(squeeze(best, {0}), kInt32), squeeze(at(left[0]), {0})}};
  };
  Dim limit = measure(n[2]);
  Tensors taken =
      loop(graph, graph.size(limit), anyLeft(candidates(scores)), {candidates(scores)}, takeBest);
  Dim count = taken[1].size(0);
  Tensors results{padAxis(taken[1], 0, 0, limit - count)};
  if (n.hasInput(5))
    results.push_back(padAxis(taken[2], 0, 0, limit - taken[2].size(0)));
  results.push_back(cast(graph.size(count), kInt32));
  return results;
}

} // namespace

AdapterTable tfliteIndexing() {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return {
      {"DYNAMIC_UPDATE_SLICE", updateSlice},
      {"EMBEDDING_LOOKUP", embedding},
      {"GATHER", batchedGather},
      {"NON_MAX_SUPPRESSION_V4", suppress},
      {"NON_MAX_SUPPRESSION_V5", suppress},
      {"ONE_HOT", oneHotAlong},
      {"REVERSE_SEQUENCE",
       [](const Node &n) {
         return reversePrefixes(n[0], alongAxis(n[1], n.integer("batch_dim"), n[0].rank()),
                                n.integer("seq_dim"));
       }},
      {"SCATTER_ND",
       [](const Node &n) {
         return scatterNd(broadcastTo(n[1].like(0), n.sizes(2)), n[0], n[1], Combiner::Add);
       }},
      {"SEGMENT_SUM",
       [](const Node &n) {
         return combineSegments(n, measure(reduce(Function::Max, n[1], {0}) + 1), Combiner::Add, 0);
       }},
      {"SELECT", select},
      {"SPARSE_TO_DENSE", sparseToDense},
      {"TOPK_V2", largest},
      {"UNIQUE", unique},
      {"UNSORTED_SEGMENT_MAX", unsortedSegments(Combiner::Max, -kLargest)},
      {"UNSORTED_SEGMENT_MIN", unsortedSegments(Combiner::Min, kLargest)},
      {"UNSORTED_SEGMENT_PROD", unsortedSegments(Combiner::Mul, 1)},
      {"UNSORTED_SEGMENT_SUM", unsortedSegments(Combiner::Add, 0)},
      {"WHERE", [](const Node &n) { return coordinatesOf(nonZeroPositions(n[0]), n[0].shape()); }},
  };
}

} // namespace opweave::ops
