#pragma once

#include "CpuBuilder.h"

namespace opweave::cpu {

/// Emits `body` as a function of its own, and a call. Its loops then have every register: in one
/// function, LLVM keeps the constants of other loops in some, and spills sums instead.
void emitOutlined(CpuBuilder &b, const std::string &name, llvm::function_ref<void()> body);

} // namespace opweave::cpu
