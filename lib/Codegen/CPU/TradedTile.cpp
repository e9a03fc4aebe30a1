#include "TradedTile.h"

#include "KeepAlive.h"

namespace opweave::cpu {

using namespace codegen;
using mlir::Value;
using weave::Function;

void addTradedProducts(CpuBuilder &b, const RegisterTile &sums, int64_t rows, int64_t vectors,
                       const TradedFactors &factors,
                       llvm::function_ref<bool(int64_t row, int64_t vector)> trades) {
  for (auto [step, join] : {std::pair(0, Function::Add), std::pair(2, Function::Sub)}) {
    auto vectorsAt = [&](int64_t at) {
      return llvm::map_to_vector(llvm::seq(vectors),
                                 [&](int64_t i) { return factors.vectorAt(i, at); });
    };
    auto b0 = vectorsAt(step), b1 = vectorsAt(step + 1);
    for (int64_t row = 0; row < rows; ++row) {
      Value a0 = factors.scalarAt(row, step), a1 = factors.scalarAt(row, step + 1);
      for (int64_t i = 0; i < vectors; ++i) {
        const Register &sum = sums.at(row, i);
        if (!trades(row, i)) {
          sum.set(emitMultiplyAdd(b, a1, b1[i], emitMultiplyAdd(b, a0, b0[i], sum.get())));
          continue;
        }
        Value left = emitFunction(b, join, kFloat32, {a0, b1[i]});
        Value right = emitFunction(b, join, kFloat32, {b0[i], a1});
        sum.set(emitMultiplyAdd(b, left, right, sum.get()));
        // LLVM would move the sum into the register of a factor that dies, and then spill.
        keepAlive(b, {sum.get(), left, right});
      }
    }
  }
}

} // namespace opweave::cpu
