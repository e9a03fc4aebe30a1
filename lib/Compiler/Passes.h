#pragma once

#include "opweave/Compiler/Pipeline.h"

namespace opweave {

/// Adds the pass of that name, unless `options` turn it off.
void addPass(mlir::OpPassManager &passes, llvm::StringRef name, const PipelineOptions &options);

/// Each takes its options from its own flags.
void registerSinglePasses();

} // namespace opweave
