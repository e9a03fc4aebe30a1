#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Support/MinimalFilter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave {

/// How a target wants one convolution computed.
struct WinogradPlan {
  /// Down and across. A convolution along one axis has a single row.
  std::array<MinimalFilter, 2> filters;
  /// Of the weights as they are.
  Layout weightsLayout;
  /// Of the transformed weights, [group, point, input, output], which become the last input of the
  /// kernel. Empty if the kernel transforms them itself.
  std::optional<Layout> transformedLayout;
  /// Its time, as a share of the time without it.
  double share;
};

/// `planFor` is asked about float32 and quantized convolutions with constant weights.
void applyWinograd(mlir::func::FuncOp graph,
                   llvm::function_ref<std::optional<WinogradPlan>(weave::ConvOp)> planFor);

} // namespace opweave
