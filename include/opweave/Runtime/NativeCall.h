#pragma once

#include "opweave/Runtime/Artifact.h"

#include <array>

namespace opweave::native {

enum class Entry : int64_t { InferShape, Forward, Backward }; // NOLINT(performance-enum-size)

inline constexpr std::array<const char *, 3> kEntryNames{"infer_shape", "forward", "backward"};

constexpr const char *nameOf(Entry entry) { return kEntryNames[static_cast<size_t>(entry)]; }

} // namespace opweave::native

/// A `weave.native` op in an artifact.
struct opweave::artifact::NativeCall {
  /// A position among the artifact's operators.
  size_t callee;
  native::Entry entry;
  /// The first holds the shapes.
  Table<int64_t> inputSlots;
  Table<int64_t> resultSlots;
};
