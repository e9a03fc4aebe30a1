#pragma once

#include "opweave/Codegen/KernelBuilder.h"
#include "opweave/Support/MinimalFilter.h"

/// The three transforms of a minimal filter, along one axis, of vectors of floats. For an exact
/// filter, inputs and taps are int32 words of two int16s, and products are int32. Opposite points
/// share their even and odd parts.
namespace opweave::cpu::winograd {

using Values = llvm::SmallVector<mlir::Value, 6>;

/// Both give a value for each point.
Values transformInputs(codegen::KernelBuilder &b, const MinimalFilter &filter, const Values &words);
Values transformTaps(codegen::KernelBuilder &b, const MinimalFilter &filter, const Values &words);
/// Gives the outputs.
Values transformProducts(codegen::KernelBuilder &b, const MinimalFilter &filter,
                         const Values &products);

} // namespace opweave::cpu::winograd
