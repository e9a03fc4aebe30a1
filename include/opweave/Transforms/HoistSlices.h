#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave {

void hoistSlices(mlir::func::FuncOp graph);

} // namespace opweave
