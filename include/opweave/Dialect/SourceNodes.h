#pragma once

#include "mlir/IR/Location.h"

#include <string>
#include <vector>

namespace opweave::weave {

/// The nodes of the model file that `location` names, each once, such as "Conv 'stem'".
std::vector<std::string> sourceNodes(mlir::Location location);

} // namespace opweave::weave
