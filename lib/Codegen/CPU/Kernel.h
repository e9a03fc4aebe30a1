#pragma once

#include "opweave/Codegen/CPU.h"

#include "mlir/IR/BuiltinOps.h"

namespace opweave::cpu {

/// A function with the signature of `artifact::Kernel`, in a module of its own.
struct Kernel {
  std::string symbol;
  /// Such as "conv 6x16".
  std::string schedule;
  Dim taskCount;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

Kernel emitKernel(weave::FusionOp fusion, const std::string &symbol, const Target &target,
                  std::span<const std::string> symbols);

/// The work of one launch: arithmetic, and the bytes that it must read and write.
Dim flopsOf(weave::FusionOp fusion);
Dim bytesOf(weave::FusionOp fusion);

} // namespace opweave::cpu
