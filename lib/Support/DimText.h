#pragma once

#include "opweave/Support/Dim.h"

namespace opweave {

std::string_view functionName(Dim::Kind kind);

} // namespace opweave
