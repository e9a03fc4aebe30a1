#pragma once

#include "opweave/Compiler/Compilation.h"
#include "opweave/options.h"

namespace opweave {

/// Finds what `options` name, and throws if they do not fit together.
CompileOptions resolve(const Options &options);

} // namespace opweave
