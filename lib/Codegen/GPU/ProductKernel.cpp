// The skeleton for matmuls, and for convolutions as implicit matmuls over taps and channels.
//
//   copy the first tiles of input and weights to shared memory
//   for each stage of depth
//     start to copy the next tiles, to the other buffer
//     sums += the present tiles' product
//     finish the copies, and meet
//   add up the slices, if there are several, and finish each sum through the epilogue
//
// The input's tiles come from the body emitter, so padding and prologues cost no code here.
#include "Accumulators.h"
#include "opweave/Codegen/Arithmetic.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace codegen;
using namespace weave;

class ProductKernel {
public:
  explicit ProductKernel(KernelContext &kernel)
      : kernel(kernel), b(kernel.b), problem(kernel.fusion.getContraction()),
        schedule(scheduleProduct(problem, kernel.target)),
        depth(product(problem.taps) * problem.depth),
        memory(b.shared(b.registerType(problem.element), schedule.sharedCount(), true)) {}

  std::string emit() {
    Shape grid{problem.batches, ceilDiv(problem.rows, schedule.rows),
               ceilDiv(problem.columns, schedule.columns)};
    kernel.forEachWorkgroup(grid, kThreads, [&](const Index &workgroup) {
      batch = workgroup[0];
      firstRow = workgroup[1] * schedule.rows;
      firstColumn = workgroup[2] * schedule.columns;
      std::unique_ptr<Accumulators> sums = Accumulators::create(kernel, problem, schedule);
      Dim last = max(ceilDiv(depth, schedule.depth) - 1, 0);
      copyWhile(0, [] {});
      auto multiply = [&](const Dim &stage) { sums->add(inputTile(stage), weightsTile(stage)); };
      b.loop(last, [&](const Dim &stage) { copyWhile(stage + 1, [&] { multiply(stage); }); });
      multiply(last);
      if (schedule.slices > 1)
        return gatherSlices(*sums);
      sums->forEachRun([&](auto &&...run) { finish(run...); });
    });
    return fmt::format("{} {}x{}x{}{}{}", problem.op->getName().stripDialect().str(), schedule.rows,
                       schedule.columns, schedule.depth,
                       schedule.slices > 1 ? fmt::format(", {} slices", schedule.slices) : "",
                       schedule.usesTensorCores ? ", tensor cores" : "");
  }

private:
  SharedTile inputTile(const Dim &stage) const {
    return {memory, mod(stage, 2) * schedule.stageSize(), schedule.rows, schedule.depth,
            schedule.inputPitch()};
  }
  SharedTile weightsTile(const Dim &stage) const {
    return {memory, inputTile(stage).offsetOf(schedule.rows, 0), schedule.depth, schedule.columns,
            schedule.weightsPitch()};
  }

  /// The tap, and then the channel, at a position along the whole depth.
  std::pair<Index, Dim> splitDepth(const Dim &k) const {
    Shape shape = problem.taps;
    shape.push_back(problem.depth);
    Index index = delinearize(k, shape);
    return {{index.begin(), index.end() - 1}, problem.taps.empty() ? k : index.back()};
  }

  void copyWhile(const Dim &stage, llvm::function_ref<void()> work) {
    TileCopy input(kernel, inputTile(stage)), weights(kernel, weightsTile(stage));
    Dim firstK = stage * schedule.depth;
    input.start([&](const Dim &row, const Dim &k) {
      auto [tap, channel] = splitDepth(firstK + k);
      Read read = problem.inputRead(batch, firstRow + row, tap, channel);
      read.require(problem.rows - 1 - firstRow - row);
      read.require(depth - 1 - firstK - k);
      return read;
    });
    weights.start([&](const Dim &k, const Dim &column) {
      auto [tap, channel] = splitDepth(firstK + k);
      Read read{problem.op->getOperand(1),
                problem.weightsIndex(batch, firstColumn + column, tap, channel)};
      read.require(problem.columns - 1 - firstColumn - column);
      read.require(depth - 1 - firstK - k);
      return read;
    });
    work();
    input.finish();
    weights.finish();
    b.barrier();
  }

  void gatherSlices(Accumulators &sums) {
    int64_t size = schedule.rows * schedule.columns;
    b.barrier();
    sums.forEachRun([&](const Dim &row, const Dim &column, const Values &run) {
      b.storeShared(run, memory, sums.slice * size + row * schedule.columns + column);
    });
    b.barrier();
    kernel.strided(kernel.thread, kThreads, size / kQuad, [&](const Dim &quad) {
      Values totals = b.loadShared(memory, quad * kQuad, kQuad);
      for (int64_t slice = 1; slice < schedule.slices; ++slice)
        for (auto [total, part] :
             llvm::zip(totals, b.loadShared(memory, slice * size + quad * kQuad, kQuad)))
          total = emitFunction(b, Function::Add, problem.element, {total, part});
      finish(floorDiv(quad * kQuad, schedule.columns), mod(quad * kQuad, schedule.columns), totals);
    });
  }

  void finish(const Dim &rowInTile, const Dim &columnInTile, const Values &run) {
    kernel.storeRun(problem, batch, firstRow + rowInTile, firstColumn + columnInTile, run);
  }

  KernelContext &kernel;
  GpuBuilder &b;
  Product problem;
  ProductSchedule schedule;
  Dim depth;
  GpuBuilder::Shared memory;
  // Of this workgroup.
  Dim batch, firstRow, firstColumn;
};

} // namespace

std::string emitProduct(KernelContext &kernel) { return ProductKernel(kernel).emit(); }

} // namespace opweave::gpu
