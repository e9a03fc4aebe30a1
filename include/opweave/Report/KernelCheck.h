#pragma once

#include "opweave/Runtime/Session.h"
#include "opweave/Support/Accuracy.h"
#include "opweave/Support/Dim.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave {

/// How one launch compares with its fusion, interpreted on the inputs that the launch really had.
struct KernelVerdict {
  std::string name, nodes;
  /// That of its worst result.
  Difference difference;
  /// The nodes whose result was no longer in memory as written when this kernel had read it.
  std::optional<std::string> changedInput;

  bool holds() const { return difference.meetsContract() && !changedInput; }
};

enum class CheckExtent : uint8_t { UpToFirstFault, AllKernels };

/// Runs `session` once. Its artifact must have the plan of `graph`, whose weights are not used.
/// `symbols` has the sizes of `inputs`.
std::vector<KernelVerdict> checkKernels(mlir::func::FuncOp graph, Session &session,
                                        std::span<const HostTensor> inputs,
                                        const SymbolValues &symbols, CheckExtent extent);

} // namespace opweave
