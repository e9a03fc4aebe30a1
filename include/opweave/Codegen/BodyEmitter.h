#pragma once

#include "opweave/Codegen/KernelBuilder.h"
#include "opweave/Dialect/Weave.h"

namespace opweave::codegen {

/// Computes any value of a fusion at an index. Skeletons own the loops, the reductions and the
/// contraction, and ask this for the rest.
class BodyEmitter {
public:
  /// `buffers` has one for each input, and then for each result.
  BodyEmitter(KernelBuilder &builder, weave::FusionOp fusion, std::vector<mlir::Value> buffers)
      : b(builder), fusion(fusion), buffers(std::move(buffers)) {}

  mlir::Value valueAt(mlir::Value tensor, const Index &index, const Lanes &lanes);
  /// The same, but never found in memory where a skeleton keeps it.
  mlir::Value compute(mlir::Value tensor, const Index &index, const Lanes &lanes);
  /// Zero where the conditions fail.
  mlir::Value valueOrZero(const weave::Read &read, const Lanes &lanes);
  /// Where `reduce` stops along one of its axes, clamped to that axis.
  mlir::Value limitAt(weave::ReduceOp reduce, size_t level, const Index &index, const Lanes &lanes);

  /// Supplies the result of a reduction or contraction, for the index that is computed next.
  void provide(mlir::Value tensor, mlir::Value value) { provided[tensor] = value; }
  void forget(mlir::Value tensor) { provided.erase(tensor); }
  /// Stores all that the fusion makes for this index of its contraction, or else of its result.
  void storeResults(const Index &index, const Lanes &lanes);
  /// The result's buffer can hold another tensor of its type until the result replaces that.
  void storeInResult(mlir::Value tensor, const Index &index, const Lanes &lanes);
  /// From now on, `tensor` is loaded from there.
  void findInResult(mlir::Value tensor);
  /// The same for other memory. One tensor at a time can be kept in either.
  void findIn(mlir::Value tensor, mlir::Value buffer, std::function<Dim(const Index &)> offsetOf) {
    kept = {tensor, buffer, std::move(offsetOf)};
  }

  struct Address {
    mlir::Value buffer;
    Dim offset;
  };
  /// For the kept tensor, an argument, or a view of one.
  Address addressOf(mlir::Value tensor, const Index &index) const;
  mlir::Value bufferOf(mlir::Value argument) const {
    return buffers[llvm::cast<mlir::BlockArgument>(argument).getArgNumber()];
  }
  mlir::Value resultBuffer(unsigned result = 0) const {
    return buffers[fusion->getNumOperands() + result];
  }

private:
  mlir::Value firstValid(std::span<const weave::Read> reads, const Lanes &lanes);
  mlir::Value gather(weave::GatherOp op, const Index &index, const Lanes &lanes);
  mlir::Value anyLane(mlir::Value mask);

  KernelBuilder &b;
  weave::FusionOp fusion;
  std::vector<mlir::Value> buffers;
  llvm::DenseMap<mlir::Value, mlir::Value> provided;
  struct {
    mlir::Value tensor, buffer;
    std::function<Dim(const Index &)> offsetOf;
  } kept;
};

} // namespace opweave::codegen
