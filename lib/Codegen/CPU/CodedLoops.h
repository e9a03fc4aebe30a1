#pragma once

#include "ProductLoops.h"

/// For matmuls that have `CodedWeights`.
namespace opweave::cpu {

ProductSchedule scheduleCoded(const codegen::Product &product, const Target &target);
std::unique_ptr<ProductLoops> codedLoops(KernelContext &kernel);

/// Whether each tile decodes its own words on every run.
bool decodesInTiles(const codegen::Product &product);
/// Computes panels of `width` with such tiles if the rows are few and make one block. Otherwise it
/// calls `emitMany`, with their number.
void emitByRows(KernelContext &kernel, int64_t width, const Dim &firstPanel, const Dim &endPanel,
                int64_t rowsPerBlock, llvm::function_ref<void(const Dim &)> emitMany);

} // namespace opweave::cpu
