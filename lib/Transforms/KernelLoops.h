#pragma once

#include "opweave/Transforms/TargetPolicy.h"

namespace opweave {

/// Where a loop reads or writes a value that lies between kernels.
struct Access {
  mlir::Value value;
  /// Null for a result.
  mlir::OpOperand *use;
  Index index;
  /// How many values are stored in turn, so that together they fill each vector.
  int64_t interleaving = 1;
};

/// A loop nest of a kernel, as far as layouts matter to it.
struct KernelLoop {
  Walk::Kind kind;
  /// Outermost first.
  Index variables;
  /// Those that it could make its innermost.
  std::vector<Dim> innermostChoices;
  std::vector<Access> accesses;
  mlir::Operation *contraction = nullptr;
};

/// Leaves out weights, and other constants unless they are the input of a product.
std::vector<KernelLoop> loopsOf(weave::FusionOp fusion);

} // namespace opweave
