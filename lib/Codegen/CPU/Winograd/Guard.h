#pragma once

#include "Inputs.h"
#include "opweave/Codegen/Numbers.h"

namespace opweave::cpu::winograd {

/// Each output of a tile gets rounding errors from all its inputs, and NaN from any that is not
/// finite. This finds the outputs for which that matters, and computes them directly.
///
/// A magnitude is the bits of a float without the sign. As integers, NaN and Inf are the largest.
class Guard {
public:
  explicit Guard(const Task &task);

  /// Takes a vector of inputs into the largest magnitudes so far.
  void track(const Register &largest, mlir::Value inputs) const;
  /// Those of a tile, to go on with in a block of depth.
  Register resume(const Dim &number, const Dim &depthBlock) const;
  /// After the last block of depth, it also decides whether the tile needs a closer look.
  void keep(const Register &largest, const Dim &number, const Inputs &inputs,
            const Dim &depthBlock) const;
  /// Corrects a row of the tile's outputs, which lie in the slots of the first points.
  void repair(const Dim &number, const Task::Tile &tile, const Dim &row) const;

private:
  using Number = codegen::Number;

  Register startLargest() const;
  Number acrossLanes(const Register &largest) const;
  Number largestInWindow(const Task::Tile &tile, const Dim &row, const Dim &column) const;
  void computeDirectly(const Dim &number, const Task::Tile &tile, const Dim &row,
                       const Dim &panel) const;

  const Task &task;
  CpuBuilder &b;
  const Tiling &tiling;
  /// For each tile: a vector of its largest magnitudes, and then the least that the largest in a
  /// window must be. That is 0 if all windows are known to pass.
  mlir::Value magnitudes, thresholds;
};

} // namespace opweave::cpu::winograd
