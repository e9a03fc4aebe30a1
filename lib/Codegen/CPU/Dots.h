#pragma once

#include "CpuBuilder.h"
#include "opweave/Codegen/CPU.h"

namespace opweave::cpu {

/// Whether one instruction multiplies words of `input` elements and adds to the sums.
bool hasDotInstruction(const Target &target, ElementType input);

/// The bytes of a vector of four, as an int32.
mlir::Value asWord(CpuBuilder &b, mlir::Value elements);

/// Adds to each lane of `sums` the products of the elements in one word of `x` and of `weights`.
/// `x` is an int32, or a vector of them. `weights` has a word of such elements for each lane, and
/// is signed.
mlir::Value emitDot(CpuBuilder &b, const Target &target, ElementType input, mlir::Value x,
                    mlir::Value weights, mlir::Value sums);

} // namespace opweave::cpu
