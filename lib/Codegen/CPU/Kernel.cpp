#include "Kernel.h"

#include "FloatMode.h"
#include "Skeletons.h"
#include "opweave/Codegen/CpuChoices.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {

using namespace weave;

namespace {

std::string emitLoops(KernelContext &kernel) {
  mlir::Operation *contraction = kernel.fusion.getContraction();
  switch (skeletonOf(kernel.fusion)) {
  case Skeleton::Attention:
    return emitAttention(kernel, Attention::endingIn(contraction).value());
  case Skeleton::Product:
    return isWinograd(contraction) ? emitWinograd(kernel) : emitProduct(kernel);
  case Skeleton::Depthwise:
    return emitDepthwise(kernel);
  case Skeleton::Sequential:
    return emitSequential(kernel);
  default:
    return emitRows(kernel);
  }
}

/// Many CPUs take a hundred cycles to multiply a subnormal, and a product meets each many times.
bool flushesSubnormals(FusionOp fusion, const Target &target) {
  mlir::Operation *contraction = fusion.getContraction();
  return !target.hasStrictMath && contraction &&
         typeOf(contraction->getResult(0)).getElement() == kFloat32;
}

} // namespace

void KernelContext::forEachTask(const Shape &grid,
                                llvm::function_ref<void(const Index &)> emitTask) {
  taskCount = product(grid);
  b.loop(firstTask, endTask, taskCount,
         [&](const Dim &task) { emitTask(delinearize(task, grid)); });
}

Kernel emitKernel(FusionOp fusion, const std::string &symbol, const Target &target,
                  std::span<const std::string> symbols) {
  CpuBuilder b(fusion.getContext(), symbol, 2, 2);
  b.hasScaleInstruction = target.has("avx512vl");
  b.roundsToBFloat16 = target.has("avx512bf16") && target.precision == kBFloat16;
  b.hasLookUpInstruction = hasLookUps(target);
  std::vector<mlir::Value> buffers;
  for (int64_t i = 0; i < fusion->getNumOperands() + fusion->getNumResults(); ++i)
    buffers.push_back(b.loadPointer(b.argument(0), i));
  b.bindSymbols(b.argument(1), symbols);
  b.bind("_begin", b.argument(2));
  b.bind("_end", b.argument(3));
  codegen::BodyEmitter body(b, fusion, buffers);
  KernelContext kernel{target, fusion, b, body, Dim::symbol("_begin"), Dim::symbol("_end")};

  std::string schedule = "empty";
  if (product(fusion.getType().getShape()) != 0)
    emitInFloatMode(b, target, flushesSubnormals(fusion, target),
                    [&] { schedule = emitLoops(kernel); });
  return {symbol, schedule, kernel.taskCount, b.finish()};
}

Dim flopsOf(FusionOp fusion) {
  Dim products, others;
  for (mlir::Operation &op : *fusion.getBody())
    if (op.hasTrait<Contraction>())
      products = products + codegen::Product(&op).flops();
    else if (llvm::isa<ElementwiseOp, ReduceOp, ScanOp, SortOp>(op))
      others = others + product(shapeOf(op.getOperand(0)));
  return fusion.getContraction() ? products : others;
}

Dim bytesOf(FusionOp fusion) {
  auto bytesIn = [](mlir::Value value) { return typeOf(value).withLayout({}).getByteCount(); };
  Dim bytes;
  for (mlir::Value result : fusion.getResults())
    bytes = bytes + bytesIn(result);
  for (mlir::Value input : fusion.getBody()->getArguments()) {
    // A lookup reads only what it picks.
    mlir::Operation *user = input.hasOneUse() ? *input.user_begin() : nullptr;
    bool isPicked = user && llvm::isa<GatherOp, SliceOp>(user) && user->getOperand(0) == input;
    bytes = bytes + bytesIn(isPicked ? user->getResult(0) : input);
  }
  return bytes;
}

} // namespace opweave::cpu
