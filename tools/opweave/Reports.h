#pragma once

#include "Commands.h"
#include "opweave/Readers/Readers.h"

namespace opweave::cli {

/// Prints a line on each output.
void printSummaries(std::span<const NamedTensor> outputs);

/// Carries out a DxDispatch model's print and writeFile commands.
void carryOut(const Options &options, const Script &script, std::span<const NamedTensor> outputs);

} // namespace opweave::cli
