#pragma once

#include "opweave/Operators/Library.h"

/// The end of a single-shot detector, for one image.
namespace opweave::ops {

/// Both have rows of a center's y and x, a height and a width. `offsets` are in units of their
/// anchor's size, with logarithms for the last two.
struct AnchoredBoxes {
  Tensor offsets, anchors;
};

struct DetectionLimits {
  int64_t count;
  /// A score must reach the first, and an overlap with a better box not exceed the second.
  double minScore, maxOverlap;
};

/// The best first, with zeros after the last.
struct Detections {
  /// A box is its top, left, bottom and right.
  Tensor boxes, classes, scores;
  /// A scalar.
  Tensor count;
};

/// `scores` are [boxes, classes]. Each class keeps at most `perClass` boxes on its own.
Detections detectByClass(const AnchoredBoxes &boxes, Tensor scores, const DetectionLimits &limits,
                         int64_t perClass);
/// Boxes compete by their best score. Each that is kept has `perBox` rows, for its best classes,
/// and counts once.
Detections detectByBox(const AnchoredBoxes &boxes, Tensor scores, const DetectionLimits &limits,
                       int64_t perBox);

} // namespace opweave::ops
