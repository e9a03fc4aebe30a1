// How work is spread over threads, and how they combine what they find.
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"

namespace opweave::gpu {

using mlir::Value;

void KernelContext::forEachWorkgroup(const Shape &grid, int64_t threadCount,
                                     llvm::function_ref<void(const Index &)> emitWorkgroup) {
  taskCount = product(grid);
  threads = threadCount;
  thread = b.variable(b.threadId(), threads);
  Value id = b.workgroupId();
  Dim launched = isNonNegative(artifact::kGridWidth - taskCount)
                     ? taskCount
                     : ceilDiv(taskCount, artifact::kGridWidth) * artifact::kGridWidth;
  b.when({taskCount - 1 - b.variable(id, launched)}, [&] {
    Index index = delinearize(b.variable(id, taskCount), grid);
    for (auto [position, extent] : llvm::zip(index, grid))
      position = extent == 1 ? 0 : b.variable(position, extent);
    emitWorkgroup(index);
  });
}

void KernelContext::forEachThread(const Dim &count, codegen::KernelBuilder::Body emitThread) {
  forEachWorkgroup({ceilDiv(count, kThreads)}, kThreads, [&](const Index &workgroup) {
    Dim position = workgroup[0] * kThreads + thread;
    b.when({count - 1 - position}, [&] { emitThread(b.variable(position, count)); });
  });
}

void KernelContext::strided(const Dim &first, int64_t stride, const Dim &count,
                            codegen::KernelBuilder::Body step) {
  constexpr int64_t kMaxUnrolled = 4;
  b.unrolledLoop(ceilDiv(count, stride), kMaxUnrolled, [&](const Dim &i) {
    Dim position = i * stride + first;
    b.when({mod(count, stride) == 0 ? 0 : count - 1 - position}, [&] { step(position); });
  });
}

Value KernelContext::combineTeam(weave::Function function, ElementType element, Value value,
                                 int64_t size, int64_t stride) {
  for (; size > 1 && stride < target.subgroupSize; size /= 2, stride *= 2)
    value = codegen::emitFunction(b, function, element, {value, b.exchange(value, stride)});
  if (size == 1)
    return value;

  if (!teamMemory)
    teamMemory = b.shared(b.getI32Type(), 2 * threads, /*hasQuads=*/false);
  Values words = b.toWords(value);
  for (auto [i, word] : llvm::enumerate(words))
    b.storeShared({word}, *teamMemory, static_cast<int64_t>(i) * threads + thread);
  b.barrier();
  Dim first = thread - mod(floorDiv(thread, stride), size) * stride;
  Value total;
  for (int64_t member = 0; member < size; ++member) {
    for (auto [i, word] : llvm::enumerate(words))
      word = b.loadShared(*teamMemory, static_cast<int64_t>(i) * threads + first + member * stride,
                          1)[0];
    Value next = b.fromWords(words, value.getType());
    total = total ? codegen::emitFunction(b, function, element, {total, next}) : next;
  }
  b.barrier();
  return total;
}

void KernelContext::storeRun(const codegen::Product &product, const Dim &batch, const Dim &row,
                             const Dim &column, const Values &run) {
  int64_t count = mod(product.columns, std::ssize(run)) == 0 ? std::ssize(run) : 1;
  for (int64_t first = 0; first < std::ssize(run); first += count)
    b.when({product.rows - 1 - row, product.columns - 1 - column - first}, [&] {
      Dim start =
          b.variable(floorDiv(column + first, count), floorDiv(product.columns, count)) * count;
      b.inQuads([&] {
        for (int64_t i = 0; i < count; ++i) {
          body.provide(product.op->getResult(0), run[first + i]);
          body.storeResults(product.resultIndex(batch, row, start + i), {});
        }
      });
    });
}

} // namespace opweave::gpu
