#pragma once

#include "opweave/Support/HostTensor.h"

namespace opweave {

/// A copy that ends at a page that no one may touch, so that a read past its end always crashes.
HostTensor guardedCopy(const HostTensor &tensor);

} // namespace opweave
