#pragma once

#include "CpuBuilder.h"
#include "opweave/Codegen/Arithmetic.h"

namespace opweave::cpu {

/// Rows of vectors of sums, which stay in registers and start at zero.
class RegisterTile {
public:
  using ValueAt = llvm::function_ref<mlir::Value(int64_t)>;

  RegisterTile(CpuBuilder &builder, mlir::Type vector, int64_t rows, int64_t vectors)
      : b(builder), rows(rows), vectors(vectors) {
    for (int64_t i = 0; i < rows * vectors; ++i)
      sums.emplace_back(b, b.constant(vector, 0));
  }

  const CpuBuilder::Register &at(int64_t row, int64_t vector) const {
    return sums[row * vectors + vector];
  }

  /// Adds the product of each row's scalar and each vector.
  void addProducts(ValueAt scalarAt, ValueAt vectorAt, bool isPaired = false) const {
    auto *multiplyAdd = isPaired ? codegen::emitPairedMultiplyAdd : codegen::emitMultiplyAdd;
    auto factors = llvm::map_to_vector(llvm::seq(vectors), vectorAt);
    for (int64_t row = 0; row < rows; ++row) {
      mlir::Value x = scalarAt(row);
      for (int64_t i = 0; i < vectors; ++i)
        at(row, i).set(multiplyAdd(b, x, factors[i], at(row, i).get()));
    }
  }

  void forEach(llvm::function_ref<void(int64_t row, int64_t vector)> action) const {
    for (int64_t i = 0; i < rows * vectors; ++i)
      action(i / vectors, i % vectors);
  }

private:
  CpuBuilder &b;
  int64_t rows, vectors;
  std::vector<CpuBuilder::Register> sums;
};

} // namespace opweave::cpu
