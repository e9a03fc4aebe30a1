#pragma once

#include "opweave/Operators/Tensor.h"

/// Finds the operator library's `quantize` and `dequantize` again in the ops that they built.
namespace opweave {

/// `(stored - zero) * scale`. The last two broadcast, and either may be null. With no scale, the
/// value is int32.
struct Dequantized {
  /// `stored` must be 8-bit integers.
  static std::optional<Dequantized> of(mlir::Value value);

  bool isPerTensor() const;
  /// Whether both have the same type, and the same constant parameters for the whole tensor.
  bool isLike(const Dequantized &other) const;

  mlir::Value stored, zero, scale;
};

/// `round(steps) + zero` in an 8-bit integer type, with one zero point for the whole tensor.
struct Quantized {
  static std::optional<Quantized> of(mlir::Value value);

  /// `clamped` is `steps` within the type's range.
  mlir::Value steps, clamped;
  double zero;
};

/// Whether `op`, which may be null, casts bytes to a wider type, or goes on to center or scale
/// them.
bool isDequantizing(mlir::Operation *op);

bool isByte(mlir::Value value);
/// The op of `value` if it applies `function`, and otherwise null.
weave::ElementwiseOp applying(weave::Function function, mlir::Value value);
/// The number that `value` repeats, if it is constant. Null stands for 0.
std::optional<double> scalarOf(mlir::Value value);

} // namespace opweave
