#pragma once

#include "../Skeletons.h"
#include "Schedule.h"
#include "Transforms.h"

namespace opweave::cpu::winograd {

/// One task of a kernel, with what its stages share.
class Task {
public:
  /// Where a tile's first output is.
  struct Tile {
    Dim image, row, column;
  };

  /// `channel` counts within the group, and `offset` within a row of a slot. Both use the lane.
  using VectorBody =
      llvm::function_ref<void(const Dim &channel, const codegen::Lanes &lanes, const Dim &offset)>;

  /// `number` counts groups, blocks and bands. It does the slices of that which this call has.
  Task(KernelContext &kernel, const Tiling &tiling, const Schedule &schedule, const Dim &number);

  /// Groups, and then blocks and bands in the schedule's order.
  static Shape gridOf(const Tiling &tiling, const Schedule &schedule);

  /// `number` counts within the block.
  Tile locate(const Dim &number) const;
  /// Over `count` inputs from `first`, and over the task's output channels.
  void forInputVectors(const Dim &first, int64_t count, VectorBody body) const;
  void forOutputVectors(VectorBody body) const;

  Dim nearestInput(const Axis &axis, const Dim &start, const Dim &i) const {
    return b.variable(axis.nearestInputAt(start, i), axis.inputSize);
  }
  /// Through the prologue, and with zeros in the lanes that are not active.
  mlir::Value inputAt(const Dim &image, const Dim &channel, const Dim &row, const Dim &column,
                      const codegen::Lanes &lanes) const;
  /// Conditions that fail if that input of `tile` is in the padding.
  std::vector<Dim> isInside(const Tile &tile, const Dim &row, const Dim &column) const;
  /// The inputs of `tile` with lanes along `column`. Zeros in the padding and in inactive lanes.
  mlir::Value inputsAcross(const Tile &tile, const Dim &channel, const Dim &row, const Dim &column,
                           const codegen::Lanes &lanes) const;
  /// Inputs where `condition`, a scalar, holds, and otherwise the padding.
  mlir::Value orFill(mlir::Value inputs, mlir::Value condition) const;
  /// A vector of words, from as many stored elements as those hold.
  mlir::Value asWords(mlir::Value stored, ElementType type) const;
  /// Of words, into sums.
  mlir::Value multiplyAdd(mlir::Value x, mlir::Value y, mlir::Value sums) const;
  /// The address of an element of either kind of weights.
  mlir::Value weightsAt(mlir::Value argument, const Index &index) const;

  /// The row of one tile, in the slot of a point.
  mlir::Value inputsAt(const Dim &point, const Dim &number) const;
  mlir::Value productsAt(const Dim &point, const Dim &number) const;
  /// Of whole vectors.
  mlir::Value load(mlir::Value row, const Dim &offset) const;
  void store(mlir::Value value, mlir::Value row, const Dim &offset) const;

  KernelContext &kernel;
  CpuBuilder &b;
  mlir::Value input, weights, result;
  const Tiling &tiling;
  const Schedule &schedule;
  const Slots slots;
  const codegen::Lanes all;
  /// Of a word: float32 or int32.
  const ElementType element;
  const mlir::Type scalar, vector;
  Dim group, band, firstTile, tileCount;
  /// Within the band.
  Dim firstSlice, endSlice;

private:
  /// Vectors [begin, end), counted from the channel `first`, which starts a block of `size`.
  void forVectors(const Dim &first, int64_t size, const Dim &begin, const Dim &end, int64_t total,
                  int64_t wordLength, VectorBody body) const;

  mlir::Value inActiveLanes(mlir::Value value, const codegen::Lanes &lanes) const;

  mlir::Value memory;
};

} // namespace opweave::cpu::winograd
