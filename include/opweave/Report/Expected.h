#pragma once

#include "opweave/Support/Accuracy.h"

#include "mlir/IR/Operation.h"

namespace opweave {

/// What the interpreter gives for a graph or a kernel.
///
/// A value that is quantized within rounding error of a tie may go either way, and later layers
/// amplify that step. So a result may be twice as far off as the interpreter's own moves when all
/// such values go up, or down.
class Expected {
public:
  /// `interpret` evaluates `root`.
  Expected(mlir::Operation *root, llvm::function_ref<std::vector<HostTensor>()> interpret);

  std::vector<Difference> compareWith(std::span<const HostTensor> actual) const;

  const std::vector<HostTensor> results;

private:
  /// Empty if nothing is quantized.
  std::vector<std::vector<HostTensor>> tiltedResults;
};

} // namespace opweave
