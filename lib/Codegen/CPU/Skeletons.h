#pragma once

#include "CpuBuilder.h"
#include "opweave/Codegen/BodyEmitter.h"
#include "opweave/Codegen/CPU.h"

namespace opweave::cpu {

/// What a skeleton works with.
struct KernelContext {
  const Target &target;
  weave::FusionOp fusion;
  CpuBuilder &b;
  codegen::BodyEmitter &body;
  /// The tasks of this call.
  Dim firstTask, endTask;
  /// Set by `forEachTask`.
  Dim taskCount;

  /// Makes a task of each index of `grid`, and emits the loop over this call's share of them.
  void forEachTask(const Shape &grid, llvm::function_ref<void(const Index &)> emitTask);
};

/// Each emits a kernel's loops, and returns a word on its schedule.
std::string emitRows(KernelContext &kernel);
std::string emitSequential(KernelContext &kernel);
std::string emitProduct(KernelContext &kernel);
std::string emitWinograd(KernelContext &kernel);
std::string emitDepthwise(KernelContext &kernel);
std::string emitAttention(KernelContext &kernel, const weave::Attention &attention);

/// Emits nothing, and returns false, unless the map reads across the way that it writes.
bool emitTranspose(KernelContext &kernel);

} // namespace opweave::cpu
