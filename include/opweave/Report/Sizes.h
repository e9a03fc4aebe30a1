#pragma once

#include "opweave/Support/Dim.h"

namespace opweave {

/// Values for a model's named sizes.
struct Sizes {
  SymbolValues values;
  /// Those that the user did not give.
  std::vector<std::string> defaults;
};

} // namespace opweave
