#pragma once

#include "opweave/Runtime/Artifact.h"

/// The descriptors of one model for different CPUs, the best first. They share their weights.
///
/// A shared object with more than one exports this beside the first descriptor. In an object for
/// static linking, it is the only visible symbol, and has the name that the user chose.
struct opweave_object { // NOLINT(readability-identifier-naming)
  int64_t formatVersion;
  opweave::artifact::Table<const opweave::artifact::Descriptor *> variants;
};

namespace opweave::artifact {

inline constexpr const char *kVariantsSymbol = "opweave_variants";

} // namespace opweave::artifact
