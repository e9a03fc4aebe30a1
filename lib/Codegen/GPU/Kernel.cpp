// Binds a kernel's arguments, and picks its skeleton and the width of its indices.
#include "Backends.h"
#include "Skeletons.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::gpu {
namespace {

using namespace weave;
using mlir::Value;

std::string emitLoops(KernelContext &kernel) {
  if (product(kernel.fusion.getType().getShape()) == 0)
    return "empty";
  mlir::Operation *contraction = kernel.fusion.getContraction();
  switch (skeletonOf(kernel.fusion)) {
  case Skeleton::Attention:
    return emitAttention(kernel, Attention::endingIn(contraction).value());
  case Skeleton::Product:
    return emitProduct(kernel);
  case Skeleton::Depthwise:
    return emitDepthwise(kernel);
  case Skeleton::Sequential:
    return emitSequential(kernel);
  default:
    return emitRows(kernel);
  }
}

/// The sizes of all that `fusion` finds positions in.
std::vector<Dim> indexedCountsOf(FusionOp fusion) {
  std::vector<Dim> counts;
  auto add = [&](Value value) {
    counts.push_back(product(typeOf(value).getLayout().storedShape(shapeOf(value))));
  };
  llvm::for_each(fusion.getBody()->getArguments(), add);
  llvm::for_each(fusion.getResults(), add);
  if (!Attention::endingIn(fusion.getContraction()))
    for (mlir::Operation &op : *fusion.getBody())
      if (llvm::isa<ReshapeOp, IotaOp, ReduceOp>(op))
        add(op.getNumOperands() > 0 ? op.getOperand(0) : op.getResult(0));
  return counts;
}

std::vector<Value> bindArguments(GpuBuilder &b, FusionOp fusion,
                                 std::span<const std::string> symbols, bool areDirect) {
  size_t next = 0;
  auto word = [&] {
    return areDirect ? b.word(next++) : b.load(b.word(0), kInt64, static_cast<int64_t>(next++), {});
  };
  Value fault = word();
  std::vector<Value> buffers, aligned;
  for (Value tensor : buffersOf(fusion)) {
    buffers.push_back(word());
    if (startsAligned(tensor, artifact::kDeviceAlignment))
      aligned.push_back(buffers.back());
  }
  b.setBuffers(fault, aligned);
  for (const std::string &symbol : symbols)
    b.bind(symbol, word());
  return buffers;
}

} // namespace

codegen::Kernel Target::emitKernel(FusionOp fusion, const std::string &symbol,
                                   std::span<const std::string> symbols) const {
  size_t words = 1 + buffersOf(fusion).size() + symbols.size();
  bool areDirect = words <= artifact::maxDirectWords(api);
  std::vector<Dim> counts = indexedCountsOf(fusion);
  // A GPU's 64-bit arithmetic is several times slower, so it is only for kernels that need it.
  bool isWide = llvm::any_of(
      counts, [](const Dim &count) { return isNonNegative(count - codegen::kMaxNarrowCount - 1); });
  for (;; isWide = true) {
    std::unique_ptr<GpuBuilder> b = (isCuda() ? createPtxBuilder : createSpirvBuilder)(
        fusion.getContext(), *this, symbol, areDirect ? words : 1);
    b->indexBits = isWide ? 64 : 32;
    codegen::BodyEmitter body(*b, fusion, bindArguments(*b, fusion, symbols, areDirect));
    KernelContext kernel{*this, fusion, *b, body};
    std::string schedule = emitLoops(kernel);
    if (b->hasIndexOverflow)
      continue;
    std::erase_if(counts, [&](const Dim &count) { return isWide || count.isConstant(); });
    return {symbol,           schedule, kernel.taskCount, b->finish(kernel.threads), kernel.threads,
            b->sharedBytes(), counts};
  }
}

} // namespace opweave::gpu
