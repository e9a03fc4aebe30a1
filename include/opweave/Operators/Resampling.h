#pragma once

#include "opweave/Operators/Library.h"

/// Reading a tensor between its elements. A position is in units of elements, and 0 is the center
/// of the first.
namespace opweave::ops {

struct Filter {
  enum class Kind : uint8_t { Nearest, Linear, Cubic };

  Kind kind;
  /// The cubic's slope at a distance of 1.
  double slope = -0.75;
};

struct AxisPositions {
  int64_t axis;
  /// A float64 vector with an entry for each result. For `Nearest` they are whole numbers.
  Tensor positions;
  /// A float64 scalar that widens the filter, so that shrinking averages all the elements that it
  /// passes over.
  Optional stretch;
};

/// Filters one axis after another. Taps outside repeat the edge, or with `dropsOutside` do not
/// count. Integers are rounded, and saturate.
Tensor resampleAt(Tensor x, std::vector<AxisPositions> axes, const Filter &filter,
                  bool dropsOutside = false);
/// Each element `count` times in a row.
Tensor repeat(Tensor x, int64_t axis, const Dim &count);

/// Reads [N, C, spatial...] at points that have a tensor [N, points...] of positions for each
/// spatial axis, and gives [N, C, points...]. With no `border`, the outside is zero.
Tensor sampleAt(Tensor x, std::span<const Tensor> positions, const Filter &filter,
                std::optional<PadMode> border);
/// A convolution whose taps are moved by `offsets`, [N, groups * taps * axes, results...], and
/// scaled by `mask`, [N, groups * taps, results...], where the groups are `offsetGroups`.
Tensor deformableConv(Tensor x, Tensor weights, Tensor offsets, Optional mask, int64_t groups,
                      int64_t offsetGroups, const Window &window);

/// With `comparesCorners`, a maximum is taken over the four weighted terms of each sample, and not
/// over their sums.
Tensor roiAlign(Tensor x, Tensor regions, Tensor batchIndices, const RoiAlignment &options,
                bool comparesCorners);

} // namespace opweave::ops
