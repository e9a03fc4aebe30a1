#pragma once

#include "Schedule.h"
#include "TileCopy.h"

namespace opweave::gpu {

/// A thread's part of a workgroup's sums.
class Accumulators {
public:
  static std::unique_ptr<Accumulators>
  create(KernelContext &kernel, const codegen::Product &product, const ProductSchedule &schedule);
  virtual ~Accumulators() = default;

  /// Adds the product of two tiles, over this thread's slice of their depth.
  virtual void add(const SharedTile &input, const SharedTile &weights) = 0;

  /// Neighbouring sums of one row. They start at a multiple of their count.
  using Run = llvm::function_ref<void(const Dim &row, const Dim &column, const Values &sums)>;
  virtual void forEachRun(Run run) = 0;

  Dim slice;
};

} // namespace opweave::gpu
