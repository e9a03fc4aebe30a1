#pragma once

#include "opweave/Operators/Library.h"

#include <variant>

/// Operators whose results have sizes that depend on data.
namespace opweave::ops {

/// The row-major positions of the elements that are not zero.
Tensor nonZeroPositions(Tensor x);
/// A row of coordinates within `shape` for each of the row-major `positions`.
Tensor coordinatesOf(Tensor positions, const Shape &shape);

/// As Python's `x[start:end:step]` along one axis, for int64 scalars.
Tensor slice(Tensor x, int64_t axis, Tensor start, Tensor end, Tensor step);

/// Pads one axis by int64 scalars, in a mode or with a value.
Tensor padByData(Tensor x, int64_t axis, Tensor before, Tensor after,
                 std::variant<PadMode, Tensor> how);

struct Distinct {
  /// For each distinct row, the position of its first copy and the number of copies.
  Tensor firsts, counts;
  /// For each row, which of those it is.
  Tensor groups;
};
/// Of a matrix. They are in ascending order if `isSorted`, and otherwise as they first occur.
Distinct distinctRows(Tensor rows, bool isSorted);

struct Boxes {
  /// Each is [batch, boxes].
  Tensor top, left, bottom, right;
};
/// The area of the intersection over that of the union, or 0 if they do not meet.
Tensor overlapOf(const Boxes &a, const Boxes &b);
/// Keeps, for each class of `scores` [batch, classes, boxes], at most `limit` boxes, best first,
/// that overlap no better kept one by more than `maxOverlap`. Returns rows of batch, class and box.
Tensor suppressOverlaps(const Boxes &boxes, Tensor scores, Tensor limit, Tensor maxOverlap,
                        Optional minScore);
/// The boxes at row-major positions of [batch, boxes]. Few are asked for.
using BoxSource = std::function<Boxes(Tensor)>;
Tensor suppressOverlaps(const BoxSource &boxesAt, Tensor scores, Tensor limit, Tensor maxOverlap,
                        Optional minScore);

} // namespace opweave::ops
