// Picks the skeleton for an op that works through axis 1 in order. Each is one launch, in which no
// thread reads global memory that another writes.
#include "LineTeams.h"

namespace opweave::gpu {

std::string emitSequential(KernelContext &kernel) {
  mlir::Operation *root = kernel.fusion.getRoot().getDefiningOp();
  if (auto scatter = llvm::dyn_cast<weave::ScatterOp>(root))
    return emitScatter(kernel, scatter);
  if (auto scan = llvm::dyn_cast<weave::ScanOp>(root))
    return emitScan(kernel, scan);
  return emitSort(kernel, llvm::cast<weave::SortOp>(root));
}

} // namespace opweave::gpu
