#pragma once

#include "Utilities.h"

namespace opweave {

/// Which values lie inside the memory of others.
class SharedBuffers {
public:
  struct Place {
    mlir::Value owner;
    Dim bytes;
  };

  /// Marks as an alias each kernel whose result can be where its inputs are.
  void findAliases(mlir::func::FuncOp graph);
  /// The owner is `value` itself if that has memory of its own.
  Place placeOf(mlir::Value value) const;

private:
  bool joinInPlace(weave::FusionOp fusion);

  llvm::DenseMap<mlir::Value, Place> places;
};

} // namespace opweave
