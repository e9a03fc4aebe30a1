#include "Prefetch.h"

namespace opweave::cpu {
namespace {

using namespace weave;
using mlir::Value;

/// With an open number of rows, a block usually has at least this many tiles.
constexpr int64_t kFewTiles = 4;

} // namespace

Lookahead::Lookahead(CpuBuilder &builder, Value start, const Dim &stride, int64_t mostStride,
                     int64_t rareStride)
    : b(builder), position(b, start), stride(b.opaque(stride)),
      lines(ceilDiv(mostStride, kCacheLine).constant()),
      rareLines(ceilDiv(rareStride, kCacheLine).constant()) {}

void Lookahead::advance() const {
  Value here = position.get();
  auto prefetch = [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i)
      b.prefetch(b.pointer(here, b.getI8Type(), i * kCacheLine), Cache::Level2);
  };
  prefetch(0, lines);
  if (rareLines > lines)
    b.when({stride - lines * kCacheLine - 1}, [&] { prefetch(lines, rareLines); });
  position.set(b.pointer(here, b.getI8Type(), stride));
}

int64_t fewestTiles(const Dim &tiles, int64_t tilesPerBlock) {
  if (!tiles.isConstant())
    return std::min(kFewTiles, tilesPerBlock);
  return std::max<int64_t>(floorDiv(tiles, ceilDiv(tiles, tilesPerBlock)).constant(), 1);
}

// A tile touches a line or two in each of many rows, which hardware prefetchers do not follow.
void prefetchEpilogue(KernelContext &kernel, const codegen::Product &problem, const Dim &batch,
                      const Dim &row, const Dim &firstColumn, int64_t width) {
  CpuBuilder &b = kernel.b;
  auto prefetch = [&](Value buffer, TensorType type, bool isResult) {
    ElementType element = type.getElement();
    for (int64_t i = 0; i < width; i += kCacheLine / element.bytes) {
      Dim offset = type.getOffset(problem.resultIndex(batch, row, firstColumn + i));
      Value address = b.pointer(buffer, b.getI8Type(), offset * element.bytes);
      if (isResult)
        b.prefetchToWrite(address);
      else
        b.prefetch(address, Cache::Level1);
    }
  };
  const Shape &shape = shapeOf(problem.op->getResult(0));
  for (Value input : kernel.fusion.getBody()->getArguments())
    if (shapeOf(input) == shape && llvm::any_of(input.getUsers(), [&](mlir::Operation *user) {
          return llvm::isa<ElementwiseOp>(user) && problem.op->isBeforeInBlock(user);
        }))
      prefetch(kernel.body.bufferOf(input), typeOf(input), /*isResult=*/false);
  // Another core may have used that memory last, and stores would wait for it one by one.
  for (mlir::OpResult result : kernel.fusion.getResults())
    if (shapeOf(result) == shape)
      prefetch(kernel.body.resultBuffer(result.getResultNumber()), typeOf(result),
               /*isResult=*/true);
}

} // namespace opweave::cpu
