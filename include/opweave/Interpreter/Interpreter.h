#pragma once

#include "opweave/Support/Dim.h"
#include "opweave/Support/HostTensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

/// Evaluates `weave` plainly, at any stage, in float64 where it accumulates.
namespace opweave {

/// `inputs` must fit the graph's arguments under `symbols`.
std::vector<HostTensor> interpret(mlir::func::FuncOp graph, std::span<const HostTensor> inputs,
                                  SymbolValues symbols);

/// The same for the body of a graph or a fusion. The results may view arguments and constants.
std::vector<HostTensor> interpretBlock(mlir::Block &block, std::span<const HostTensor> arguments,
                                       SymbolValues symbols);

/// Whether `op` has the same result on every run if its operands do.
bool isStatic(mlir::Operation *op);

/// The row-major elements of `value`, unless they depend on an input or a symbol. They may view a
/// constant's blob.
std::optional<HostTensor> evaluateConstant(mlir::Value value);

/// The elements of a small integer tensor that is computed from constants and sizes alone.
std::optional<std::vector<Dim>> evaluateSizes(mlir::Value value);
/// One of those elements, which may be known where the others are not.
std::optional<Dim> evaluateSize(mlir::Value value, const Index &index);

class Layout;
/// The array that stores `tensor` in `layout`, with zeros as padding.
HostTensor pack(const HostTensor &tensor, const Layout &layout);

} // namespace opweave
