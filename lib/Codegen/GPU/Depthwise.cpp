// The skeleton for depthwise convolutions. A thread takes a quad of channels at one pixel, and its
// neighbours' loads meet in the cache.
#include "Skeletons.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Codegen/RegisterTile.h"

namespace opweave::gpu {

using namespace codegen;

std::string emitDepthwise(KernelContext &kernel) {
  constexpr int64_t kMaxUnrolledTaps = 9;
  GpuBuilder &b = kernel.b;
  Product problem(kernel.fusion.getContraction());
  int64_t width = mod(problem.batches, kQuad) == 0 ? kQuad : 1;
  Dim quads = floorDiv(problem.batches, width);
  kernel.forEachThread(problem.rows * quads, [&](const Dim &position) {
    Dim pixel = b.variable(floorDiv(position, quads), problem.rows);
    Dim first = b.variable(position - pixel * quads, quads) * width;
    RegisterTile sums(b, b.registerType(problem.element), 1, width);
    b.unrolledLoops(problem.taps, kMaxUnrolledTaps, [&](const Index &tap) {
      auto addTap = [&] {
        for (int64_t i = 0; i < width; ++i) {
          weave::Read read = problem.inputRead(first + i, pixel, tap, 0);
          mlir::Value x = kernel.body.valueAt(read.value, read.index, {});
          mlir::Value weight = kernel.body.valueAt(problem.op->getOperand(1),
                                                   problem.weightsIndex(first + i, 0, tap, 0), {});
          sums.at(0, i).set(emitMultiplyAdd(b, x, weight, sums.at(0, i).get()));
        }
      };
      b.when(problem.inputRead(first, pixel, tap, 0).conditions, [&] { b.inQuads(addTap); });
    });
    b.inQuads([&] {
      for (int64_t i = 0; i < width; ++i) {
        kernel.body.provide(problem.op->getResult(0), sums.at(0, i).get());
        kernel.body.storeResults(problem.resultIndex(first + i, pixel, 0), {});
      }
    });
  });
  return "depthwise 1x" + std::to_string(width);
}

} // namespace opweave::gpu
