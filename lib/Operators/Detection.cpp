#include "opweave/Operators/Detection.h"

#include "opweave/Operators/Resampling.h"
#include "opweave/Operators/Selections.h"

#include <cmath>

namespace opweave::ops {
namespace {

Tensor column(Tensor rows, int64_t position) { return squeeze(take(rows, 1, position, 1), {1}); }

Boxes decodeAt(const AnchoredBoxes &boxes, Tensor positions) {
  auto picked = [&](Tensor rows, int64_t i) {
    return squeeze(take(gatherAt(rows, positions, 0), -1, i, 1), {-1});
  };
  auto span = [&](int64_t i) {
    Tensor size = picked(boxes.anchors, i + 2);
    Tensor center = picked(boxes.offsets, i) * size + picked(boxes.anchors, i);
    Tensor half = 0.5 * exp(picked(boxes.offsets, i + 2)) * size;
    return std::pair(center - half, center + half);
  };
  auto [top, bottom] = span(0);
  auto [left, right] = span(1);
  return {top, left, bottom, right};
}

Tensor cornersAt(const AnchoredBoxes &boxes, Tensor positions) {
  auto [top, left, bottom, right] = decodeAt(boxes, positions);
  return stack({top, left, bottom, right}, 1);
}

/// The class and the box of each that is kept. `scores` are [classes, boxes].
std::pair<Tensor, Tensor> survivors(const AnchoredBoxes &boxes, Tensor scores,
                                    const DetectionLimits &limits, int64_t perClass) {
  Tensor candidates = where(limits.minScore <= scores, scores, scores.like(NAN));
  Tensor rows = suppressOverlaps(std::bind_front(decodeAt, boxes), unsqueeze(candidates, {0}),
                                 scores.graph().size(perClass), scores.like(limits.maxOverlap), {});
  return {column(rows, 1), column(rows, 2)};
}

Tensor filledUp(Tensor rows, int64_t count) { return padAxis(rows, 0, 0, count - rows.size(0)); }

} // namespace

Detections detectByClass(const AnchoredBoxes &boxes, Tensor scores, const DetectionLimits &limits,
                         int64_t perClass) {
  auto [classes, kept] = survivors(boxes, transposeMatrices(scores), limits, perClass);
  Dim count = min(kept.size(0), limits.count);
  auto [best, order] = topK(gatherNd(scores, stack({kept, classes}, 1), 0), 0, count, true);
  return {filledUp(cornersAt(boxes, gatherAt(kept, order, 0)), limits.count),
          filledUp(gatherAt(classes, order, 0), limits.count), filledUp(best, limits.count),
          scores.graph().size(count)};
}

Detections detectByBox(const AnchoredBoxes &boxes, Tensor scores, const DetectionLimits &limits,
                       int64_t perBox) {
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
  return {inRows(repeat(unsqueeze(cornersAt(boxes, kept), {1}), 1, used)), inRows(classes),
          inRows(best), scores.graph().size(kept.size(0))};
}

} // namespace opweave::ops
