#pragma once

#include "Task.h"

namespace opweave::cpu::winograd {

/// The inputs of one tile at a time, as vectors of channels.
///
/// With a stride, those channels are the phases of a picture's few. They come from a stage, which
/// is filled along the picture's rows for a run of tiles, and turned in registers.
class Inputs {
public:
  explicit Inputs(const Task &task);

  /// Call it for the task's tiles in order.
  void moveTo(const Dim &number);
  /// The fill in the padding. The last three are as `Task::forInputVectors` gives them.
  mlir::Value at(const Dim &row, int64_t column, const Dim &channel, const codegen::Lanes &lanes,
                 const Dim &offset) const;
  /// In the padding, it may give the nearest input instead.
  mlir::Value near(const Dim &row, int64_t column, const Dim &channel, const codegen::Lanes &lanes,
                   const Dim &offset) const;

private:
  void fillStage(const Dim &row, const Dim &firstColumn) const;

  const Task &task;
  CpuBuilder &b;
  const Tiling &tiling;
  Task::Tile tile;
  /// The stage has `width` pixels for each row of points. The tile starts at `position`.
  int64_t width = 0;
  mlir::Value stage, lines;
  Dim position;
};

} // namespace opweave::cpu::winograd
