#pragma once

#include "opweave/Codegen/Arithmetic.h"

namespace opweave::codegen {

/// Rows of sums, or of vectors of them, which stay in registers and start at zero.
class RegisterTile {
public:
  using ValueAt = llvm::function_ref<mlir::Value(int64_t)>;
  using MultiplyAdd = llvm::function_ref<decltype(emitMultiplyAdd)>;

  RegisterTile(KernelBuilder &builder, mlir::Type vector, int64_t rows, int64_t vectors)
      : b(builder), rows(rows), vectors(vectors) {
    for (int64_t i = 0; i < rows * vectors; ++i)
      sums.emplace_back(b, b.constant(vector, 0));
  }

  const Register &at(int64_t row, int64_t vector) const { return sums[row * vectors + vector]; }

  llvm::SmallVector<mlir::Value, 4> get(int64_t row, int64_t first, int64_t count) const {
    return llvm::map_to_vector<4>(llvm::seq(count),
                                  [&](int64_t i) { return at(row, first + i).get(); });
  }

  /// Adds the product of each row's scalar and each vector.
  void addProducts(ValueAt scalarAt, ValueAt vectorAt,
                   MultiplyAdd multiplyAdd = emitMultiplyAdd) const {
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
  KernelBuilder &b;
  int64_t rows, vectors;
  std::vector<Register> sums;
};

} // namespace opweave::codegen
