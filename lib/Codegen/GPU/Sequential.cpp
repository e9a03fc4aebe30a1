#include "Skeletons.h"
#include "opweave/Support/Error.h"

namespace opweave::gpu {

std::string emitSequential(KernelContext &kernel) {
  fail("{} has no GPU kernel; use --target cpu",
       kernel.fusion.getRoot().getDefiningOp()->getName().stripDialect().str());
}

} // namespace opweave::gpu
