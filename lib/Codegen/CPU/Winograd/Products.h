#pragma once

#include "../Prefetch.h"
#include "Task.h"

namespace opweave::cpu::winograd {

/// For one block of depth: at each point, a matrix product of the task's tiles and its weights.
///
/// Those weights are one run of memory, often more than the caches hold from run to run. So their
/// prefetching starts while the inputs are transformed, and is then spread over the products.
class Products {
public:
  Products(const Task &task, const Dim &depthBlock);

  /// To be advanced for each vector of channels in each row and column of points.
  Lookahead headStart() const;
  /// Adds the products to those of the blocks before.
  void multiply() const;

private:
  /// Some of the task's tiles, whose sums stay in registers.
  struct Rows {
    Dim first;
    int64_t count;
  };
  using SumAt = llvm::function_ref<void(const Register &sum, const Dim &offset)>;

  mlir::Value wordsPast(mlir::Value start, const Dim &words) const;
  Lookahead lookaheadOver(int64_t steps) const;
  void forRows(llvm::function_ref<void(const Rows &)> body) const;
  void accumulate(mlir::Value products, llvm::function_ref<void(SumAt)> forSums,
                  llvm::function_ref<void()> addProducts) const;
  void multiplyByStored(const Dim &point, const Dim &panel, mlir::Value factors, const Rows &rows,
                        const Lookahead &ahead) const;
  Values weightsAlong(int64_t pointRow, mlir::Value taps) const;
  bool isNeeded(int64_t tile, int64_t pointRow, int64_t pointColumn) const;
  void multiplyByTaps(int64_t pointRow, const Dim &panel, mlir::Value taps, const Rows &rows,
                      const Lookahead &ahead) const;

  const Task &task;
  CpuBuilder &b;
  const Tiling &tiling;
  const Schedule &schedule;
  Dim depthBlock, depth;
  int64_t registerTiles, unroll;
  /// The sizes are in words of the weights, which have so many bytes.
  mlir::Value weights;
  int64_t wordBytes;
  int64_t stepSize, panelSize, size;
  int64_t headSteps, headStride;
};

} // namespace opweave::cpu::winograd
