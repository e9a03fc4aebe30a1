#pragma once

#include "opweave/Dialect/WeaveTypes.h"
#include "opweave/Support/HostTensor.h"

namespace opweave {

/// A row-major copy of the tensor that lies at `data` in the layout of `type`. It touches no
/// padding, which may belong to another tensor or lie past the end of the buffer.
HostTensor readStored(const void *data, weave::TensorType type, const SymbolValues &symbols);

} // namespace opweave
