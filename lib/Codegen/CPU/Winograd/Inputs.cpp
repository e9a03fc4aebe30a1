#include "Inputs.h"

#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::cpu::winograd {

using codegen::Lanes;
using mlir::Value;

Inputs::Inputs(const Task &task) : task(task), b(task.b), tiling(task.tiling) {
  if (!tiling.isStrided())
    return;
  const Schedule &schedule = task.schedule;
  width = stageWidthOf(tiling, schedule);
  stage = b.stackArray(task.scalar, tiling.down.points() * width * schedule.depthBlock);
  lines = b.stackArray(task.scalar, tiling.inputs * schedule.lanes);
}

void Inputs::moveTo(const Dim &number) {
  tile = task.locate(number);
  if (!stage)
    return;
  // A run of tiles starts with the task's first, or with a row of the picture.
  const Axis &across = tiling.across;
  int64_t lanes = task.schedule.lanes;
  position = b.variable(min(number * across.outputs, tile.column), width);
  b.when({0 - position}, [&] {
    Dim outputs = min((task.tileCount - number) * across.outputs,
                      across.tiles() * across.outputs - tile.column);
    b.loop(tiling.down.points(), [&](const Dim &row) {
      b.loop(0, ceilDiv(outputs + across.taps - 1, lanes), width / lanes,
             [&](const Dim &vector) { fillStage(row, vector * lanes); });
    });
  });
}

/// For as many pixels as a vector has lanes.
void Inputs::fillStage(const Dim &row, const Dim &firstColumn) const {
  const Axis &down = tiling.down, &across = tiling.across;
  int64_t lanes = task.schedule.lanes, depth = task.schedule.depthBlock;
  int64_t lineSize = across.stride * lanes;
  b.unrolledLoops(Shape{down.stride, tiling.channels}, 1, [&](const Index &line) {
    for (int64_t first = 0; first < lineSize; first += lanes)
      task.store(task.inputsAcross(tile, line[1], row * down.stride + line[0],
                                   firstColumn * across.stride + first + task.all.lane, task.all),
                 lines, (line[0] * tiling.channels + line[1]) * lineSize + first + task.all.lane);
  });
  auto phaseAt = [&](int64_t input) -> Value {
    if (input >= tiling.inputs)
      return b.constant(task.vector, 0);
    Index index = delinearize(input, Shape{down.stride, across.stride, tiling.channels});
    Dim start = (index[0] * tiling.channels + index[2]) * lineSize + task.all.lane;
    auto sources = llvm::map_to_vector(
        llvm::seq(lanes), [&](int64_t lane) { return lane * across.stride + index[1].constant(); });
    return mlir::vector::ShuffleOp::create(b, task.load(lines, start),
                                           task.load(lines, start + lineSize - lanes), sources);
  };
  for (int64_t first = 0; first < depth; first += lanes) {
    auto square = llvm::map_to_vector(llvm::seq(first, first + lanes), phaseAt);
    codegen::emitTransposition(b, square);
    for (int64_t i = 0; i < lanes; ++i)
      task.store(square[i], stage, (row * width + firstColumn + i) * depth + first + task.all.lane);
  }
}

Value Inputs::near(const Dim &row, int64_t column, const Dim &channel, const Lanes &lanes,
                   const Dim &offset) const {
  if (stage)
    return task.load(stage, (row * width + position + column) * task.schedule.depthBlock + offset);
  return task.inputAt(tile.image, channel, task.nearestInput(tiling.down, tile.row, row),
                      task.nearestInput(tiling.across, tile.column, column), lanes);
}

Value Inputs::at(const Dim &row, int64_t column, const Dim &channel, const Lanes &lanes,
                 const Dim &offset) const {
  Value value = near(row, column, channel, lanes, offset);
  return stage ? value : task.orFill(value, b.holds(task.isInside(tile, row, column)));
}

} // namespace opweave::cpu::winograd
