#include "opweave/Operators/Detection.h"

#include "opweave/Operators/Resampling.h"
#include "opweave/Operators/Selections.h"

#include <cmath>

namespace opweave::ops {
namespace {

Tensor column(Tensor rows, int64_t position) { return squeeze(take(rows, 1, position, 1), {1}); }

/// The class and the box of each that is kept. `scores` are [classes, boxes].
std::pair<Tensor, Tensor> survivors(Tensor boxes, Tensor scores, const DetectionLimits &limits,
                                    int64_t perClass) {
  auto edge = [&](int64_t i) { return unsqueeze(column(boxes, i), {0}); };
  Tensor candidates = where(limits.minScore <= scores, scores, scores.like(NAN));
  Tensor rows = suppressOverlaps({edge(0), edge(1), edge(2), edge(3)}, unsqueeze(candidates, {0}),
                                 boxes.graph().size(perClass), scores.like(limits.maxOverlap), {});
  return {column(rows, 1), column(rows, 2)};
}

Tensor filledUp(Tensor rows, int64_t count) { return padAxis(rows, 0, 0, count - rows.size(0)); }

} // namespace

Tensor decodeBoxes(Tensor offsets, Tensor anchors) {
  Tensor sizes = take(anchors, 1, 2, 2);
  Tensor centers = take(offsets, 1, 0, 2) * sizes + take(anchors, 1, 0, 2);
  Tensor halves = 0.5 * exp(take(offsets, 1, 2, 2)) * sizes;
  return concat(std::array{centers - halves, centers + halves}, 1);
}

Detections detectByClass(Tensor boxes, Tensor scores, const DetectionLimits &limits,
                         int64_t perClass) {
  auto [classes, kept] = survivors(boxes, transposeMatrices(scores), limits, perClass);
  Dim count = min(kept.size(0), limits.count);
  auto [best, order] = topK(gatherNd(scores, stack({kept, classes}, 1), 0), 0, count, true);
  return {filledUp(gatherAt(boxes, gatherAt(kept, order, 0), 0), limits.count),
          filledUp(gatherAt(classes, order, 0), limits.count), filledUp(best, limits.count),
          boxes.graph().size(count)};
}

Detections detectByBox(Tensor boxes, Tensor scores, const DetectionLimits &limits, int64_t perBox) {
  Tensor largest = transposeMatrices(reduce(weave::Function::Max, scores, {1}));
  Tensor kept = survivors(boxes, largest, limits, limits.count).second;
  Dim used = min(scores.size(1), perBox);
  auto [best, classes] = topK(gatherAt(scores, kept, 0), 1, used, true);
  auto inRows = [&](Tensor x) {
    x = filledUp(padAxis(x, 1, 0, perBox - used), limits.count);
    Shape shape(x.shape().begin() + 1, x.shape().end());
    shape[0] = Dim(limits.count) * perBox;
    return reshape(x, shape);
  };
  return {inRows(repeat(unsqueeze(gatherAt(boxes, kept, 0), {1}), 1, used)), inRows(classes),
          inRows(best), boxes.graph().size(kept.size(0))};
}

} // namespace opweave::ops
