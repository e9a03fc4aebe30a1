#pragma once

#include "Skeletons.h"
#include "opweave/Codegen/Numbers.h"
#include "opweave/Dialect/CodedWeights.h"

namespace opweave::cpu {

/// One panel of a matmul's words, scales and zeros. Each of those tables has a row of the panel's
/// columns for each word or block of depth.
class CodedPanel {
public:
  using Vectors = llvm::SmallVector<codegen::Number, 4>;

  CodedPanel(KernelContext &kernel, const weave::CodedWeights &coded, int64_t width, Dim panel)
      : kernel(kernel), b(kernel.b), coded(coded), lanes(kernel.target.lanesOf(kFloat32)),
        width(width), panel(std::move(panel)) {}

  /// As floats, unless they are words. Empty for zeros that are not there.
  Vectors load(mlir::Value table, const Dim &row) const;
  /// The code at `position` of each word, less its zero point, as a float.
  codegen::Number levelAt(const Vectors &words, const Vectors &zeros, int64_t vector,
                          int64_t position) const;
  /// Asks for the row of `table` that is needed `ahead` words after `row`.
  void prefetch(mlir::Value table, const Dim &row, int64_t ahead, Cache level) const;
  /// Stores the float weights of `count` words from `first`, or of those that are left, as a plain
  /// panel has them. It prefetches what lies `ahead` words later.
  void decodeTo(mlir::Value memory, const Dim &first, int64_t count, int64_t ahead) const;

private:
  mlir::Value startOf(mlir::Value table, const Dim &row) const;

  KernelContext &kernel;
  CpuBuilder &b;
  weave::CodedWeights coded;
  int64_t lanes, width;
  Dim panel;
};

} // namespace opweave::cpu
