#pragma once

#include <vector>

namespace opweave::cpu {

/// Runs lld in this process, and leaves the process as it was. Any thread may call it.
void runLinker(std::vector<const char *> arguments);

} // namespace opweave::cpu
