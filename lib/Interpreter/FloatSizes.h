#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave {

using IntegerAt = llvm::function_ref<std::optional<Dim>(mlir::Value, const Index &)>;

/// What an element of the float tensor `value` is as an integer, if it follows from sizes alone.
std::optional<Dim> truncatedSize(mlir::Value value, const Index &index, IntegerAt integerAt);

} // namespace opweave
