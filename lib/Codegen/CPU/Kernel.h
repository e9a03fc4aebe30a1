#pragma once

#include "opweave/Codegen/Device.h"

namespace opweave::cpu {

using codegen::Kernel;

/// The function has the signature of `artifact::Kernel`.
Kernel emitKernel(weave::FusionOp fusion, const std::string &symbol, const Target &target,
                  std::span<const std::string> symbols);

/// The work of one launch: arithmetic, and the bytes that it must read and write.
Dim flopsOf(weave::FusionOp fusion);
Dim bytesOf(weave::FusionOp fusion);

} // namespace opweave::cpu
