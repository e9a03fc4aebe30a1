#pragma once

#include "Skeletons.h"

namespace opweave::cpu {

/// Computes one row of an attention's result, with lanes along the keys.
void emitSingleQuery(KernelContext &kernel, const weave::Attention &attention, const Dim &batch,
                     const Dim &row);

} // namespace opweave::cpu
