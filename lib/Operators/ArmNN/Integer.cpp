// Quantized layers that are computed in integers.
#include "Tables.h"

namespace opweave::ops {

std::optional<Results> lowerInIntegers(const Node &) { return std::nullopt; }

} // namespace opweave::ops
