#include "Task.h"

#include "../Dots.h"
#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::cpu::winograd {

using namespace codegen;
using mlir::Value;
using weave::Function;

Shape Task::gridOf(const Tiling &tiling, const Schedule &schedule) {
  Dim blocks = ceilDiv(product(tiling.grid()), schedule.tilesPerBlock);
  Dim bands = ceilDiv(tiling.outputs, schedule.bandWidth);
  return schedule.hasBandsOutermost ? Shape{tiling.groups, bands, blocks}
                                    : Shape{tiling.groups, blocks, bands};
}

Task::Task(KernelContext &kernel, const Tiling &tiling, const Schedule &schedule, const Dim &number)
    : kernel(kernel), b(kernel.b), input(kernel.fusion.getContraction()->getOperand(0)),
      weights(kernel.fusion.getContraction()->getOperand(1)),
      result(kernel.fusion.getContraction()->getResult(0)), tiling(tiling), schedule(schedule),
      slots(tiling, schedule), all(b.lanes(schedule.lanes, schedule.lanes)),
      element(tiling.isExact() ? kInt32 : kFloat32), scalar(b.registerType(element)),
      vector(b.registerType(element, schedule.lanes)), endSlice(schedule.slices),
      memory(b.stackArray(scalar, slots.size)) {
  Shape grid = gridOf(tiling, schedule);
  Index index = delinearize(number, grid);
  for (auto [position, extent] : llvm::zip(index, grid))
    position = b.variable(position, extent);
  size_t block = schedule.hasBandsOutermost ? 2 : 1;
  group = index[0];
  band = index[3 - block];

  // The first blocks are one tile longer.
  Dim tiles = product(tiling.grid());
  Dim shorter = b.opaque(floorDiv(tiles, grid[block])), longer = b.opaque(mod(tiles, grid[block]));
  firstTile = b.variable(index[block] * shorter + min(index[block], longer), tiles);
  tileCount =
      b.variable(shorter + min(max(longer - index[block], 0), 1), schedule.tilesPerBlock + 1);

  auto sliceAt = [&](const Dim &task) {
    Dim slice = min(max(task - number * schedule.slices, 0), schedule.slices);
    return b.variable(slice, schedule.slices + 1);
  };
  if (schedule.slices > 1) {
    firstSlice = sliceAt(kernel.firstTask);
    endSlice = sliceAt(kernel.endTask);
  }
}

Task::Tile Task::locate(const Dim &number) const {
  Shape grid = tiling.grid();
  Index index = delinearize(b.variable(firstTile + number, product(grid)), grid);
  auto startAlong = [&](const Axis &axis, const Dim &tile) {
    return b.variable(axis.startOf(tile), axis.tiles() * axis.outputs);
  };
  return {b.variable(index[0], grid[0]), startAlong(tiling.down, index[1]),
          startAlong(tiling.across, index[2])};
}

void Task::forVectors(const Dim &first, int64_t size, const Dim &begin, const Dim &end,
                      int64_t total, int64_t wordLength, VectorBody body) const {
  Dim start = floorDiv(first, schedule.lanes), stop = start + end;
  if (total % size != 0)
    stop = min(stop, ceilDiv(total, schedule.lanes));
  b.vectorLoop(total * wordLength, schedule.lanes * wordLength, start + begin, stop,
               [&](const Dim &channel, const Lanes &lanes) {
                 body(channel, lanes,
                      floorDiv(channel - lanes.lane, wordLength) - first + all.lane);
               });
}

void Task::forInputVectors(const Dim &first, int64_t count, VectorBody body) const {
  forVectors(first, count, 0, ceilDiv(count, schedule.lanes), tiling.inputs, tiling.wordLength(),
             body);
}

void Task::forOutputVectors(VectorBody body) const {
  int64_t vectors = schedule.panelsPerSlice() * schedule.tileVectors;
  forVectors(band * schedule.bandWidth, schedule.bandWidth, firstSlice * vectors,
             endSlice * vectors, tiling.outputs, 1, body);
}

Value Task::inActiveLanes(Value value, const Lanes &lanes) const {
  value = b.splat(value, lanes.count);
  return lanes.mask ? emitFunction(b, Function::Select, kFloat32,
                                   {lanes.mask, value, b.constant(vector, 0)})
                    : value;
}

Value Task::inputAt(const Dim &image, const Dim &channel, const Dim &row, const Dim &column,
                    const Lanes &lanes) const {
  Index index = tiling.indexOf(image, group * tiling.channels + channel, row, column);
  Value value = kernel.body.valueAt(input, index, lanes);
  // Integers have no NaN, so whatever lies in an idle lane vanishes with its weight of zero.
  return tiling.isExact() ? asWords(b.splat(value, lanes.count), tiling.inputElement)
                          : inActiveLanes(value, lanes);
}

std::vector<Dim> Task::isInside(const Tile &tile, const Dim &row, const Dim &column) const {
  std::vector<Dim> conditions = tiling.down.isInside(tile.row, row);
  llvm::append_range(conditions, tiling.across.isInside(tile.column, column));
  return conditions;
}

Value Task::inputsAcross(const Tile &tile, const Dim &channel, const Dim &row, const Dim &column,
                         const Lanes &lanes) const {
  weave::Read read{input, tiling.indexOf(tile.image, group * tiling.channels + channel,
                                         tiling.down.inputAt(tile.row, row),
                                         tiling.across.inputAt(tile.column, column))};
  for (const Dim &condition : isInside(tile, row, column))
    read.require(condition);
  auto masked = [&] { return inActiveLanes(kernel.body.valueOrZero(read, lanes), lanes); };
  if (lanes.mask)
    return masked();
  return b.choose(
      b.holds(b.inAllLanes(read.conditions, lanes).value()), vector,
      [&] { return kernel.body.valueAt(input, read.index, lanes); }, masked);
}

// By its bits, since a choice by one condition for all lanes would become a branch.
Value Task::orFill(Value inputs, Value condition) const {
  Value mask = emitFunction(b, Function::Neg, kInt32, {emitCast(b, condition, kBool, kInt32)});
  Value fill = b.integer(b.getI32Type(),
                         static_cast<int32_t>(static_cast<uint16_t>(tiling.fill) * 0x10001U));
  auto toggled = [&](Value bits) { return emitFunction(b, Function::Xor, kInt32, {bits, fill}); };
  Value kept =
      emitFunction(b, Function::And, kInt32, {toggled(emitBitcast(b, inputs, kInt32)), mask});
  return emitBitcast(b, toggled(kept), element);
}

Value Task::asWords(Value stored, ElementType type) const {
  return tiling.isExact()
             ? mlir::vector::BitCastOp::create(b, vector, emitCast(b, stored, type, kInt16))
             : stored;
}

Value Task::multiplyAdd(Value x, Value y, Value sums) const {
  return tiling.isExact() ? emitDot(b, kernel.target, kInt16, x, y, sums)
                          : emitMultiplyAdd(b, x, y, sums);
}

Value Task::weightsAt(Value argument, const Index &index) const {
  weave::TensorType type = weave::typeOf(argument);
  return b.pointer(kernel.body.bufferOf(argument), b.registerType(type.getElement()),
                   type.getOffset(index));
}

Value Task::inputsAt(const Dim &point, const Dim &number) const {
  return b.pointer(memory, scalar,
                   slots.inputsStart + point * slots.inputsPitch + number * schedule.depthBlock);
}

Value Task::productsAt(const Dim &point, const Dim &number) const {
  return b.pointer(memory, scalar, point * slots.productsPitch + number * schedule.bandWidth);
}

Value Task::load(Value row, const Dim &offset) const { return b.load(row, element, offset, all); }

void Task::store(Value value, Value row, const Dim &offset) const {
  b.store(value, row, element, offset, all);
}

} // namespace opweave::cpu::winograd
