#pragma once

#include "opweave/Operators/Library.h"

/// Scaling of int32 tensors in integer arithmetic, with the bits that gemmlowp, Compute Library and
/// LiteRT give.
namespace opweave::ops {

/// The number `multiplier * 2^(exponent - 31)`.
struct FixedPoint {
  /// The nearest one whose multiplier has 31 significant bits. Throws if `real` is negative.
  static FixedPoint of(double real);

  /// Not negative.
  int32_t multiplier;
  /// From -31 to 30. A negative one is a shift to the right.
  int32_t exponent;
};

/// Turns int32 sums into a quantized type.
struct OutputStage {
  /// One, or one for each position along `axis`.
  std::vector<FixedPoint> scales;
  int64_t axis = 0;
  /// Added after scaling.
  int64_t offset = 0;
  /// The result is clamped to these, and to the range of `type`, which has at most 32 bits.
  int64_t low = INT32_MIN, high = INT32_MAX;
  ElementType type = kInt32;
  /// No sum has a larger magnitude. A small bound saves operations.
  int64_t bound = int64_t{1} << 31;
};

/// Rounds twice: the product with the multiplier with ties up, and then the shift to the right with
/// ties away from zero. A shift to the left comes first, and saturates.
Tensor applyOutputStage(Tensor sums, const OutputStage &stage);
/// The same, with no offset and no clamp.
Tensor scaleFixedPoint(Tensor x, FixedPoint scale, int64_t bound = int64_t{1} << 31);

/// `x / 2^count`, with ties away from zero. `count` is from 0 to 31.
Tensor shiftRightRounding(Tensor x, Tensor count);

} // namespace opweave::ops
