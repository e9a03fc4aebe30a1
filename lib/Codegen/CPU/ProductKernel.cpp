// The skeleton for matmuls, and for convolutions as implicit matmuls. A task is some panels of
// columns for a block of rows. With a prologue, it first computes the input that those rows read.
#include "CodedLoops.h"
#include "Stage.h"
#include "Traded.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {

std::string emitProduct(KernelContext &kernel) {
  if (isTraded(kernel.fusion.getContraction()))
    return emitTradedProduct(kernel);
  CpuBuilder &b = kernel.b;
  mlir::Operation *contraction = kernel.fusion.getContraction();
  bool isCoded = weave::CodedWeights::of(contraction).has_value();
  auto chosen = isCoded ? codedLoops(kernel) : std::make_unique<ProductLoops>(kernel, contraction);
  ProductLoops &loops = *chosen;
  const codegen::Product &problem = loops.problem;
  const ProductSchedule &schedule = loops.schedule;
  std::optional<Stage> stage;
  if (!isCoded && weave::hasStagedInput(problem.op))
    stage.emplace(kernel, problem.op, schedule.tilesPerBlock * schedule.tileRows,
                  problem.channels().constant());

  Dim tiles = loops.tilesIn(problem.rows), blocks = ceilDiv(tiles, schedule.tilesPerBlock);
  Dim panelGroups = ceilDiv(loops.panelCount, schedule.panelsPerTask);
  kernel.forEachTask({problem.batches, blocks, panelGroups}, [&](const Index &task) {
    Dim batch = b.variable(task[0], problem.batches);
    auto boundary = [&](const Dim &i) {
      return b.variable(floorDiv(i * tiles, blocks), tiles + 1);
    };
    ProductLoops::Block block{0, problem.rows, boundary(task[1]), boundary(task[1] + 1)};
    if (stage) {
      auto rowAt = [&](const Dim &tile) {
        return batch * problem.rows + min(loops.startOf(tile, problem.rows), problem.rows);
      };
      stage->moveTo(rowAt(block.firstTile), rowAt(block.endTile), 0);
      stage->fill();
    }
    Dim first = task[2] * schedule.panelsPerTask, end = first + schedule.panelsPerTask;
    b.loop(first, schedule.panelsPerTask == 1 ? end : min(end, loops.panelCount), loops.panelCount,
           [&](const Dim &panel) {
             loops.emitPanel(batch, panel, block, [&](const Index &index, const auto &lanes) {
               kernel.body.storeResults(index, lanes);
             });
           });
  });
  return loops.describe() + (stage ? ", prologue" : "");
}

} // namespace opweave::cpu
