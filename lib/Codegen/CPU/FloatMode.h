#pragma once

#include "CpuBuilder.h"
#include "opweave/Codegen/CPU.h"

namespace opweave::cpu {

/// Emits `body` between code that sets the thread's floating-point mode and code that puts back its
/// mode and flags. So results depend neither on the caller's mode nor on which thread runs a task.
/// The mode rounds to nearest and never traps.
void emitInFloatMode(CpuBuilder &b, const Target &target, bool flushesSubnormals,
                     llvm::function_ref<void()> body);

} // namespace opweave::cpu
