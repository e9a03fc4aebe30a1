#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Support/HostTensor.h"

/// The meaning of each op. All tensors are row-major, and `result` starts as zeros.
namespace opweave::interpreter {

using Operands = std::span<const HostTensor>;

void evaluateElementwise(weave::Function function, Operands operands, HostTensor &result);
void evaluateReduce(weave::ReduceOp op, Operands operands, HostTensor &result);
void evaluateSequential(mlir::Operation *op, Operands operands, HostTensor &result);

/// Not for reshapes, whose reads are not linear.
void evaluateMovement(mlir::Operation *op, Operands operands, const SymbolValues &symbols,
                      HostTensor &result);
void evaluateGather(int64_t axis, const HostTensor &input, const HostTensor &indices,
                    HostTensor &result);
void unpack(const HostTensor &stored, const Layout &layout, HostTensor &result);

void evaluateMatmul(const HostTensor &input, const HostTensor &weights, HostTensor &result);
void evaluateConv(weave::ConvOp op, const HostTensor &input, const HostTensor &weights,
                  const SymbolValues &symbols, HostTensor &result);

/// Copies into `result` what `read` selects of `source`, where that lies inside `source`.
/// `read` is linear in `index`, which has a variable for each axis of `result`.
void copyRead(const weave::Read &read, const Index &index, const SymbolValues &symbols,
              const HostTensor &source, HostTensor &result);

inline Shape toShape(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

inline int64_t countOf(std::span<const int64_t> sizes) {
  return product(toShape(sizes)).constant();
}

} // namespace opweave::interpreter
