#pragma once

#include "opweave/Codegen/Numbers.h"

namespace opweave::codegen {

/// A cast from or to an encoded type, as arithmetic on bits that every target has.
Number castEncoded(const Number &x, ElementType to);

} // namespace opweave::codegen
