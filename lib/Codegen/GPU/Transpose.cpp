// The skeleton for a map whose input is contiguous along another axis than its result. A workgroup
// computes a square along the one, turns it in shared memory, and stores it along the other.
#include "Skeletons.h"
#include "opweave/Codegen/Nests.h"

namespace opweave::gpu {
namespace {

using namespace codegen;

constexpr int64_t kSide = 32;
/// One more than the side, so that a column's elements lie in different banks.
constexpr int64_t kPitch = kSide + 1;
/// Along a shorter axis, most threads of a square would be idle.
constexpr int64_t kMinExtent = 8;

} // namespace

bool emitTranspose(KernelContext &kernel) {
  GpuBuilder &b = kernel.b;
  NestPlanner planner(kernel.fusion);
  Axes axes = planner.resultAxesOutermostFirst(), others = axes;
  if (!planner.putContiguousLast(others, planner.root, planner.resultIndex) || others == axes)
    return false;
  int64_t inputAxis = others.back();
  others.pop_back();
  Nest writing = planner.nestOver(planner.root, planner.resultIndex, others);
  writing.outer.push_back(inputAxis);
  Nest reading =
      planner.nestOver(planner.root, planner.resultIndex, std::exchange(writing.outer, {}));
  if (std::min(estimate(reading.innerExtent()), estimate(writing.innerExtent())) < kMinExtent)
    return false;

  ElementType element = planner.result.getElement();
  int64_t wordCount = ceilDiv(element.bytes, sizeof(int32_t)).constant();
  GpuBuilder::Shared square = b.shared(b.getI32Type(), wordCount * kSide * kPitch, false);
  Shape grid = reading.outerExtents();
  for (const Nest *nest : {&reading, &writing})
    grid.push_back(ceilDiv(nest->innerExtent(), kSide));
  kernel.forEachWorkgroup(grid, kThreads, [&](const Index &workgroup) {
    using Step = llvm::function_ref<void(const Index &index, const Dim &place)>;
    auto forEachElement = [&](bool isReading, Step step) {
      for (int64_t i = 0; i < kSide; i += kThreads / kSide) {
        Dim along = mod(kernel.thread, kSide), across = floorDiv(kernel.thread, kSide) + i;
        Dim read = isReading ? along : across, write = isReading ? across : along;
        Dim readAt = workgroup.end()[-2] * kSide + read, writeAt = workgroup.back() * kSide + write;
        Index index = reading.place(Index(planner.result.getRank()), workgroup, readAt);
        b.when({reading.innerExtent() - 1 - readAt, writing.innerExtent() - 1 - writeAt},
               [&] { step(writing.place(index, {}, writeAt), write * kPitch + read); });
      }
    };
    forEachElement(true, [&](const Index &index, const Dim &place) {
      Values words = b.toWords(kernel.body.valueAt(planner.root, index, {}));
      for (int64_t i = 0; i < wordCount; ++i)
        b.storeShared({words[i]}, square, i * kSide * kPitch + place);
    });
    b.barrier();
    forEachElement(false, [&](const Index &index, const Dim &place) {
      Values words;
      for (int64_t i = 0; i < wordCount; ++i)
        words.append(b.loadShared(square, i * kSide * kPitch + place, 1));
      b.store(b.fromWords(words, b.registerType(element)), kernel.body.resultBuffer(), element,
              planner.result.getOffset(index), {});
    });
  });
  return true;
}

} // namespace opweave::gpu
