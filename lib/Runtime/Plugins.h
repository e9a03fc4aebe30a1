#pragma once

#include "opweave/runtime.h"

#include <span>
#include <string>

namespace opweave::runtime {

/// The library stays loaded until the process ends.
std::span<const opweave_operator> loadPlugin(const std::string &path);

} // namespace opweave::runtime
