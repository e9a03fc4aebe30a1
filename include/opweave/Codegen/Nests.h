#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave::codegen {

using Axes = std::vector<int64_t>;

/// Loops over some axes of a tensor. The innermost covers `merged`, in row-major order.
struct Nest {
  Shape shape;
  Axes outer, merged;

  Shape outerExtents() const { return permute(shape, outer); }
  Dim innerExtent() const { return product(permute(shape, merged)); }
  /// `index`, with this nest's axes at a point of its loops.
  Index place(Index index, const Index &outerIndex, const Dim &position) const;
};

/// Chooses loops for a fusion from how it accesses memory.
class NestPlanner {
public:
  explicit NestPlanner(weave::FusionOp fusion);

  /// Without those of size 1.
  Axes resultAxesOutermostFirst() const;
  /// Moves to the end of `axes` the one along which computing `value` reads contiguously.
  bool putContiguousLast(Axes &axes, mlir::Value value, const Index &index);
  /// Merges as many trailing `axes` as leave each access of `value` linear in the merged position.
  Nest nestOver(mlir::Value value, const Index &index, const Axes &axes);

  /// How computing `value` behaves along the innermost loop of `nest`.
  struct Walk {
    /// Every access steps evenly.
    bool isLinear = true;
    /// Some read applies at only some positions, as in a pad or a concat.
    bool hasEdges = false;
  };
  Walk walkOf(mlir::Value value, const Index &index, const Nest &nest);
  /// The same for the inputs alone, along a variable of `index`.
  Walk walkAlong(mlir::Value value, const Index &index, const Dim &position);

  /// Variables for analysis alone. No code uses them.
  VariableSource probes;
  const weave::TensorType result;
  const Index resultIndex;
  const mlir::Value root;
};

/// The result's axes are row axes, which every reduction keeps, and inner axes. A map is the case
/// with row axes alone.
class RowPlanner : public NestPlanner {
public:
  explicit RowPlanner(weave::FusionOp fusion);

  /// The index of `reduce` for the result's index `row`.
  Index indexOf(weave::ReduceOp reduce, const Index &row);
  /// An index into the input of `reduce`, for analysis.
  Index probeOf(weave::ReduceOp reduce);
  /// The axes of `reduce`, and whether the last reads contiguously.
  std::pair<Axes, bool> reductionAxes(weave::ReduceOp reduce);

  /// At `resultIndex`.
  llvm::DenseMap<mlir::Operation *, Index> reductionIndices;
  Axes rowAxes, innerAxes;
};

} // namespace opweave::codegen
