#pragma once

#include "opweave/Codegen/KernelBuilder.h"
#include "opweave/Support/MinimalFilter.h"

/// The three transforms of a minimal filter, along one axis, of vectors of floats. Opposite points
/// share their even and odd parts.
namespace opweave::cpu::winograd {

using Values = llvm::SmallVector<mlir::Value, 6>;

/// Both give a value for each point.
Values transformInputs(codegen::KernelBuilder &b, const MinimalFilter &filter,
                       const Values &inputs);
Values transformTaps(codegen::KernelBuilder &b, const MinimalFilter &filter, const Values &taps);
/// Gives the outputs.
Values transformProducts(codegen::KernelBuilder &b, const MinimalFilter &filter,
                         const Values &products);

} // namespace opweave::cpu::winograd
