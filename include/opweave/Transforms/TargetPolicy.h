#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave {

namespace weave {
struct Attention;
} // namespace weave

/// How a kernel's innermost loop would move through one tensor, in some layout.
struct Walk {
  enum class Kind : uint8_t {
    /// Vectors of a kernel that only maps elements, and so can turn them in registers.
    Map,
    /// Vectors of any other kernel.
    Lanes,
    /// The input of a contraction, along the axis that it sums over.
    Depth
  };

  Kind kind;
  weave::TensorType type;
  /// In elements. The loop's position is `vector * lane count + lane`.
  Dim offset, vector, lane;
  Dim extent;
  /// Null unless the tensor is its input.
  mlir::Operation *contraction = nullptr;
};

/// What the graph passes need to know about a target's kernels. Costs are in cycles.
class TargetPolicy {
public:
  virtual ~TargetPolicy() = default;

  virtual int64_t lanesOf(ElementType type) const = 0;
  virtual Layout weightsLayout(mlir::Operation *contraction) const = 0;
  /// Infinite if the kernel cannot walk that way.
  virtual double costOf(const Walk &walk) const = 0;
  virtual double costOfReorder(weave::TensorType type) const = 0;

  /// If not, the input is better padded beforehand.
  virtual bool padsInKernel(weave::ConvOp conv) const = 0;
  /// Whether the contraction of `reader` had better compute its input itself, a part at a time,
  /// than read what `producer` stored. That is a map, or a convolution with its epilogue.
  virtual bool paysToStage(weave::FusionOp producer, weave::FusionOp reader) const = 0;
  virtual bool paysToTile(const weave::Attention &attention) const = 0;
};

} // namespace opweave
