// The skeleton for convolutions by Winograd's method. A task keeps all between these steps in the
// cache:
//
//   for each block of depth
//     for each tile: transform its inputs, through the prologue
//     for each point: products += the tiles' inputs x the weights
//   for each tile: transform its products into outputs, repair them, and run the epilogue
//
// Integers are exact, so they need no guard and no repair.
#include "../Outline.h"
#include "Guard.h"
#include "Products.h"
#include "opweave/Dialect/KernelForms.h"

#include <fmt/format.h>

#include <bit>

namespace opweave::cpu {
namespace winograd {
namespace {

using codegen::Lanes;
using mlir::Value;

using Transform = Values (*)(codegen::KernelBuilder &, const MinimalFilter &, const Values &);

/// Replaces the vectors at `offset` in the first of `rows` with the transform of all.
void transformInPlace(const Task &task, Transform transform, const Axis &axis, const Values &rows,
                      const Dim &offset) {
  Values values;
  for (Value row : rows)
    values.push_back(task.load(row, offset));
  for (auto [value, row] : llvm::zip(transform(task.b, axis, values), rows))
    task.store(value, row, offset);
}

Values valuesFor(int64_t count, llvm::function_ref<Value(int64_t)> valueAt) {
  return llvm::map_to_vector<6>(llvm::seq(count), valueAt);
}

void transformTileInputs(const Task &task, const std::optional<Guard> &guard, const Inputs &inputs,
                         const Dim &number, const Dim &depthBlock, const Lookahead &weights) {
  CpuBuilder &b = task.b;
  const Axis &down = task.tiling.down, &across = task.tiling.across;
  int64_t depth = task.schedule.depthBlock, width = across.points();
  std::optional<Register> largest;
  if (guard)
    largest = guard->resume(number, depthBlock);
  b.loop(down.points(), [&](const Dim &row) {
    Values slots =
        valuesFor(width, [&](int64_t i) { return task.inputsAt(row * width + i, number); });
    task.forInputVectors(
        depthBlock * depth, depth, [&](const Dim &channel, const Lanes &lanes, const Dim &offset) {
          weights.advance();
          Values values = valuesFor(
              width, [&](int64_t i) { return inputs.at(row, i, channel, lanes, offset); });
          for (Value value : guard ? values : Values())
            guard->track(*largest, value);
          for (auto [value, slot] : llvm::zip(transformInputs(b, across, values), slots))
            task.store(value, slot, offset);
        });
  });
  b.loop(down.points() == 1 ? 0 : width, [&](const Dim &column) {
    Values slots = valuesFor(down.points(),
                             [&](int64_t i) { return task.inputsAt(i * width + column, number); });
    task.forInputVectors(depthBlock * depth, depth,
                         [&](const Dim &, const Lanes &, const Dim &offset) {
                           weights.advance();
                           transformInPlace(task, transformInputs, down, slots, offset);
                         });
  });
  if (guard)
    guard->keep(*largest, number, inputs, depthBlock);
}

/// The outputs are multiples of the gain, so its odd part has an inverse even where they wrapped.
Value withoutGain(const Task &task, Value outputs) {
  auto gain = static_cast<uint64_t>(task.tiling.down.gain() * task.tiling.across.gain());
  if (gain == 1)
    return outputs;
  int twos = std::countr_zero(gain);
  codegen::Number x{&task.b, outputs, kInt32};
  return ((x * static_cast<double>(
                   llvm::APInt(32, gain >> twos).multiplicativeInverse().getSExtValue())) >>
          twos)
      .value;
}

void finishTile(const Task &task, const std::optional<Guard> &guard, const Dim &number) {
  CpuBuilder &b = task.b;
  const Tiling &tiling = task.tiling;
  const Axis &down = tiling.down, &across = tiling.across;
  auto transformAlong = [&](const Axis &axis, const Dim &first, int64_t step) {
    Values slots = valuesFor(axis.points(),
                             [&](int64_t i) { return task.productsAt(first + i * step, number); });
    task.forOutputVectors([&](const Dim &, const Lanes &, const Dim &offset) {
      transformInPlace(task, transformProducts, axis, slots, offset);
    });
  };
  int64_t width = across.points();
  Task::Tile tile = task.locate(number);
  b.loop(down.points() == 1 ? 0 : width,
         [&](const Dim &column) { transformAlong(down, column, width); });
  b.loop(0, down.outputsFrom(tile.row), down.outputs, [&](const Dim &row) {
    transformAlong(across, row * width, 1);
    if (guard)
      guard->repair(number, tile, row);
    Dim y = b.variable(tile.row + row * down.dilation, down.resultSize);
    b.loop(0, across.outputsFrom(tile.column), across.outputs, [&](const Dim &column) {
      Dim x = b.variable(tile.column + column * across.dilation, across.resultSize);
      Value outputs = task.productsAt(row * width + column, number);
      task.forOutputVectors([&](const Dim &channel, const Lanes &lanes, const Dim &offset) {
        task.kernel.body.provide(task.result, withoutGain(task, task.load(outputs, offset)));
        task.kernel.body.storeResults(
            tiling.indexOf(tile.image, task.group * tiling.outputs + channel, y, x), lanes);
      });
    });
  });
}

void emitTask(const Task &task) {
  CpuBuilder &b = task.b;
  const Schedule &schedule = task.schedule;
  std::optional<Guard> guard;
  if (!task.tiling.isExact())
    guard.emplace(task);
  Inputs inputs(task);
  auto forTiles = [&](CpuBuilder::Body body) {
    b.loop(0, task.tileCount, schedule.tilesPerBlock, body);
  };
  b.loop(ceilDiv(task.tiling.inputs, schedule.depthBlock), [&](const Dim &depthBlock) {
    Products products(task, depthBlock);
    Lookahead weights = products.headStart();
    forTiles([&](const Dim &number) {
      inputs.moveTo(number);
      transformTileInputs(task, guard, inputs, number, depthBlock, weights);
    });
    emitOutlined(b, "products", [&] { products.multiply(); });
  });
  forTiles([&](const Dim &number) { finishTile(task, guard, number); });
}

} // namespace
} // namespace winograd

std::string emitWinograd(KernelContext &kernel) {
  using namespace winograd;
  auto conv = llvm::cast<weave::ConvOp>(kernel.fusion.getContraction());
  Tiling tiling = tilingOf(conv);
  Schedule schedule = scheduleTiles(tiling, kernel.target).value();
  Dim tasks = product(Task::gridOf(tiling, schedule));
  kernel.taskCount = tasks * schedule.slices;
  kernel.b.loop(floorDiv(kernel.firstTask, schedule.slices),
                ceilDiv(kernel.endTask, schedule.slices), tasks,
                [&](const Dim &number) { emitTask({kernel, tiling, schedule, number}); });
  return fmt::format("winograd {}{}x{}, {}x{}{}", tiling.isExact() ? "int8 " : "",
                     tiling.down.outputs, tiling.across.outputs, schedule.tileRows,
                     schedule.panelWidth(), weave::hasStagedInput(conv) ? ", prologue" : "");
}

} // namespace opweave::cpu
