// The skeleton for a map whose input is contiguous along another axis than its result. It computes
// a square of vectors along the one, turns it in registers, and stores vectors along the other.
#include "Nests.h"
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using mlir::Value;

/// A task is a square of this many elements a side, so that it uses whole cache lines both ways.
constexpr int64_t kBlockSide = 64;

void emitSquare(KernelContext &kernel, const Nest &reading, const Dim &readAt,
                const Lanes &readLanes, const Nest &writing, const Dim &writeAt,
                const Lanes &writeLanes, const Index &index) {
  CpuBuilder &b = kernel.b;
  weave::TensorType result = kernel.fusion.getType();
  auto at = [&](const Dim &read, const Dim &write) {
    return writing.place(reading.place(index, {}, read), {}, write);
  };
  std::vector<Value> square;
  for (int64_t i = 0; i < writeLanes.count; ++i) {
    // Past the end, the last row stands in. Its lanes are never stored.
    Dim row = writeAt - writeLanes.lane + i;
    if (writeLanes.mask)
      row = b.variable(min(row, writing.innerExtent() - 1), writing.innerExtent());
    square.push_back(b.splat(
        kernel.body.valueAt(kernel.fusion.getRoot(), at(readAt, row), readLanes), readLanes.count));
  }
  emitTransposition(b, square);
  for (int64_t i = 0; i < readLanes.count; ++i) {
    Dim column = readAt - readLanes.lane + i;
    b.when({readLanes.mask ? reading.innerExtent() - 1 - column : 0}, [&] {
      b.store(square[i], kernel.body.resultBuffer(), result.getElement(),
              result.getOffset(at(column, writeAt)), writeLanes);
    });
  }
}

} // namespace

bool emitTranspose(KernelContext &kernel) {
  constexpr size_t kMaxOps = 24;
  NestPlanner planner(kernel.fusion);
  Axes axes = planner.resultAxesOutermostFirst(), byInput = axes;
  if (!planner.putContiguousLast(byInput, planner.root, planner.resultIndex) || byInput == axes ||
      kernel.fusion.getBody()->getOperations().size() > kMaxOps)
    return false;
  int64_t inputAxis = byInput.back(), width = kernel.target.lanesOf(kFloat32);
  byInput.pop_back();
  Nest writing = planner.nestOver(planner.root, planner.resultIndex, byInput);
  writing.outer.push_back(inputAxis);
  Nest reading =
      planner.nestOver(planner.root, planner.resultIndex, std::exchange(writing.outer, {}));
  if (2 * std::min(estimate(reading.innerExtent()), estimate(writing.innerExtent())) <= width)
    return false;

  int64_t vectorsPerBlock = std::max<int64_t>(kBlockSide / width, 1);
  auto overBlock = [&](const Nest &nest, const Dim &block, auto &&body) {
    Dim first = block * vectorsPerBlock;
    kernel.b.vectorLoop(nest.innerExtent(), width, first,
                        min(first + vectorsPerBlock, ceilDiv(nest.innerExtent(), width)), body);
  };
  Shape grid = reading.outerExtents();
  for (const Nest *nest : {&reading, &writing})
    grid.push_back(ceilDiv(ceilDiv(nest->innerExtent(), width), vectorsPerBlock));
  kernel.forEachTask(grid, [&](const Index &task) {
    Index index = reading.place(Index(planner.result.getRank()), task, 0);
    overBlock(reading, task.end()[-2], [&](const Dim &readAt, const Lanes &readLanes) {
      overBlock(writing, task.back(), [&](const Dim &writeAt, const Lanes &writeLanes) {
        emitSquare(kernel, reading, readAt, readLanes, writing, writeAt, writeLanes, index);
      });
    });
  });
  return true;
}

} // namespace opweave::cpu
