#pragma once

#include "opweave/Codegen/CPU.h"

namespace opweave::cpu {

/// A pass on kernels that have no layouts yet. It prepares the contractions that are to trade
/// multiplications for additions.
void tradeMultiplies(mlir::func::FuncOp graph, const Target &target);

} // namespace opweave::cpu
