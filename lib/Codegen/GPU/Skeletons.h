#pragma once

#include "GpuBuilder.h"
#include "opweave/Codegen/BodyEmitter.h"
#include "opweave/Codegen/Product.h"

namespace opweave::gpu {

using codegen::Register;

/// The usual size of a workgroup.
inline constexpr int64_t kThreads = 256;

/// What a skeleton works with.
struct KernelContext {
  const Target &target;
  weave::FusionOp fusion;
  GpuBuilder &b;
  codegen::BodyEmitter &body;
  /// Set by `forEachWorkgroup`.
  Dim taskCount, thread;
  int64_t threads = 1;

  /// Makes a workgroup of `threadCount` for each index of `grid`.
  void forEachWorkgroup(const Shape &grid, int64_t threadCount,
                        llvm::function_ref<void(const Index &)> emitWorkgroup);
  /// Gives each of [0, count) to a thread of its own.
  void forEachThread(const Dim &count, codegen::KernelBuilder::Body emitThread);
  /// Runs `step` for `first`, `first + stride` and so on, below `count`. `first` is below `stride`.
  void strided(const Dim &first, int64_t stride, const Dim &count,
               codegen::KernelBuilder::Body step);

  /// Combines `value` over a team of `size` threads whose numbers are `stride` apart. Both are
  /// powers of two. All threads of the workgroup must call it, and each gets its team's total.
  mlir::Value combineTeam(weave::Function function, ElementType element, mlir::Value value,
                          int64_t size, int64_t stride = 1);

  /// Finishes neighbouring sums of a product through the epilogue, as far as they are within it.
  /// `column` is a multiple of their count.
  void storeRun(const codegen::Product &product, const Dim &batch, const Dim &row,
                const Dim &column, const Values &run);

  /// What `combineTeam` passes between subgroups.
  std::optional<GpuBuilder::Shared> teamMemory;
};

/// Each emits a kernel's loops, and returns a word on its schedule.
std::string emitRows(KernelContext &kernel);
std::string emitSequential(KernelContext &kernel);
std::string emitProduct(KernelContext &kernel);
std::string emitDepthwise(KernelContext &kernel);
std::string emitAttention(KernelContext &kernel, const weave::Attention &attention);

/// Emits nothing, and returns false, unless the map reads across the way that it writes.
bool emitTranspose(KernelContext &kernel);

} // namespace opweave::gpu
