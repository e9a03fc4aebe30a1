#pragma once

#include "opweave/Codegen/Arithmetic.h"

namespace opweave::codegen {

/// Rows of sums, or of vectors of them, which stay in registers and start at zero.
class RegisterTile {
public:
  using ValueAt = llvm::function_ref<mlir::Value(int64_t)>;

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
  void addProducts(ValueAt scalarAt, ValueAt vectorAt, bool isPaired = false) const {
    auto *multiplyAdd = isPaired ? emitPairedMultiplyAdd : emitMultiplyAdd;
    auto factors = llvm::map_to_vector(llvm::seq(vectors), vectorAt);
    for (int64_t row = 0; row < rows; ++row) {
      mlir::Value x = scalarAt(row);
      for (int64_t i = 0; i < vectors; ++i)
        at(row, i).set(multiplyAdd(b, x, factors[i], at(row, i).get()));
    }
  }

  /// The same for two steps, in float32. A sum that `trades` takes one multiplication and two
  /// additions, as `(a0 + b1)(b0 + a1)`, or `(a0 - b1)(b0 - a1)` if `join` subtracts. It is then
  /// off by `a0 a1 + b0 b1`, with the sign of `join`.
  void addTradedProducts(llvm::function_ref<mlir::Value(int64_t row, int64_t step)> scalarAt,
                         llvm::function_ref<mlir::Value(int64_t vector, int64_t step)> vectorAt,
                         weave::Function join,
                         llvm::function_ref<bool(int64_t row, int64_t vector)> trades) const {
    auto b0 = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t i) { return vectorAt(i, 0); });
    auto b1 = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t i) { return vectorAt(i, 1); });
    for (int64_t row = 0; row < rows; ++row) {
      mlir::Value a0 = scalarAt(row, 0), a1 = scalarAt(row, 1);
      for (int64_t i = 0; i < vectors; ++i) {
        const Register &sum = at(row, i);
        if (trades(row, i)) {
          mlir::Value left = emitFunction(b, join, kFloat32, {a0, b1[i]});
          sum.set(
              emitMultiplyAdd(b, left, emitFunction(b, join, kFloat32, {b0[i], a1}), sum.get()));
        } else {
          sum.set(emitMultiplyAdd(b, a1, b1[i], emitMultiplyAdd(b, a0, b0[i], sum.get())));
        }
      }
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
