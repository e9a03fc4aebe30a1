#pragma once

#include "opweave/Compiler/Compilation.h"

namespace opweave {

/// Writes an object for static linking to `path`, and its C header to `headerPath` unless that is
/// empty. `name` starts each identifier; if it is empty, the object's file name gives one.
void writeStaticObject(Compilation &&compilation, const std::string &path,
                       const std::string &headerPath, std::string name,
                       const cpu::Progress &progress = {});

} // namespace opweave
