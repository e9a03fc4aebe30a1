#pragma once

#include "opweave/Dialect/Native.h"
#include "opweave/Support/HostTensor.h"

namespace opweave {

std::vector<HostTensor> interpretNative(weave::NativeOp op, std::span<const HostTensor> operands,
                                        const SymbolValues &symbols);

} // namespace opweave
