#pragma once

#include "mlir/IR/Diagnostics.h"

#include <exception>

namespace opweave {

/// Runs `action` and turns what it throws into an error at `location`. Code that MLIR calls goes
/// through this, since no exception may unwind through MLIR.
template <typename Action>
mlir::LogicalResult diagnose(mlir::Location location, Action &&action) {
  try {
    action();
    return mlir::success();
  } catch (const std::exception &error) {
    return mlir::emitError(location) << error.what();
  }
}

} // namespace opweave
