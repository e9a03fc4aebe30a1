#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Runtime/NativeCall.h"
#include "opweave/plugin.h"

#define GET_OP_CLASSES
#include "weave.native.op-decls.inc"

namespace opweave::weave {

/// Makes `declared` known in `context`, by its name.
void addNativeOperator(mlir::MLIRContext &context, const opweave_operator &declared);
/// Null if there is none.
const opweave_operator *findNativeOperator(mlir::MLIRContext *context, llvm::StringRef name);
/// The names of those that `graph` calls, each once.
std::vector<std::string> nativeOperatorsOf(mlir::Operation *graph);

} // namespace opweave::weave
