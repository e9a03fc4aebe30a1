#pragma once

#include "opweave/Operators/Tensor.h"

namespace opweave {

/// Stores bytes in another integer type, with an offset added. The kernel that makes them then
/// writes the new form alone, and other readers turn it back.
class ShiftedBytes {
public:
  mlir::Value get(mlir::Value bytes, ElementType type, int64_t offset);
  /// Call it once, after the last `get`.
  void redirectOtherReaders();

private:
  struct Shifted {
    mlir::Value value;
    int64_t offset;
    /// The op that makes it from the original, if one does.
    mlir::Operation *reader;
  };

  Shifted shift(mlir::Value bytes, ElementType type, int64_t offset);

  llvm::MapVector<mlir::Value, std::vector<Shifted>> known;
};

} // namespace opweave
