#pragma once

#include "Schedule.h"
#include "Skeletons.h"
#include "opweave/Codegen/RegisterTile.h"

namespace opweave::cpu {

/// Emits the loops of a matmul or a convolution, one panel of columns at a time.
class ProductLoops {
public:
  /// Stores what depends on the product's element at an index. That element has been provided.
  using Finish = llvm::function_ref<void(const Index &, const codegen::Lanes &)>;

  /// Some of the tiles into which `count` rows from `first` are cut.
  struct Block {
    Dim first, count, firstTile, endTile;
  };

  ProductLoops(KernelContext &kernel, mlir::Operation *contraction)
      : ProductLoops(kernel, contraction,
                     scheduleProduct(codegen::Product(contraction), kernel.target)) {}
  ProductLoops(KernelContext &kernel, mlir::Operation *contraction, ProductSchedule chosen);
  virtual ~ProductLoops() = default;

  Dim tilesIn(const Dim &rows) const { return ceilDiv(rows, schedule.tileRows); }
  /// Where a tile of `rows` starts, counted from the first.
  Dim startOf(const Dim &tile, const Dim &rows) const;
  virtual void emitPanel(const Dim &batch, const Dim &panel, const Block &block, Finish finish);

  /// Such as "conv int8 6x64".
  std::string describe() const;

  const codegen::Product problem;
  const ProductSchedule schedule;
  const Dim panelCount;

protected:
  /// One row of a tile. Its input for `tap` and `k` is at `base + offset`, if the conditions hold.
  struct Row {
    Dim position;
    mlir::Value base;
    Dim offset;
    std::vector<Dim> conditions;
  };

  /// Where a row's input for one tap is. `offset` still uses `k`.
  struct Input {
    mlir::Value base;
    Dim offset;
  };

  int64_t tileSize() const { return schedule.tileRows * schedule.panelWidth(); }
  Dim tallTilesIn(const Dim &rows) const;
  void emitTile(const Dim &tile, const Dim &firstRow, int64_t height);
  Row startRow(const Dim &position);
  Dim atTap(Dim dim, const Index &position) const;
  /// The panel's weights for this block of depth.
  virtual mlir::Value fetchWeights();
  virtual void accumulate(const std::vector<Row> &rows, const codegen::RegisterTile &sums,
                          const Dim &tileInBlock);
  /// One step of depth, which is a word of each operand.
  void addProducts(const std::vector<Input> &inputs, const Dim &word, mlir::Value stepWeights,
                   const codegen::RegisterTile &sums);
  std::vector<Dim> anyRowInside(const std::vector<Row> &rows, const Dim &outerTap);
  Input inputAt(const Row &row, const Index &position);
  void finishTile(const std::vector<Row> &rows, const codegen::RegisterTile &sums);

  KernelContext &kernel;
  CpuBuilder &b;
  mlir::Type inputScalar, weightsScalar;
  mlir::Value weights, partialSums;
  Dim depthBlocks, blockSteps;
  bool isPadded;
  /// Whether the next block of weights follows this one in memory.
  bool streamsWeights = true;
  char fill;

  /// Stand-ins, which each step replaces.
  VariableSource placeholders;
  Index tap = placeholders.next(problem.taps);
  Dim k = placeholders.next(problem.channels());

  // Where the enclosing loops are.
  Dim batch, panel, depthBlock;
  Block block;
  Finish finish;
  mlir::Value blockWeights;
};

} // namespace opweave::cpu
