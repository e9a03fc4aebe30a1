#pragma once

#include "opweave/Runtime/Artifact.h"

#include <algorithm>

/// A model with control flow, or with sizes that depend on data, is cut into segments: runs of
/// launches whose sizes are known when they start. Steps on the host join them. Tensors pass
/// between segments in numbered slots, the first of which are the model's inputs.
namespace opweave::artifact {

inline constexpr int64_t kMaxMeasured = int64_t{1} << 40;
/// What a description of a run, which has no data, takes each measured size to be.
inline constexpr int64_t kNominalMeasured = 1;
inline constexpr const char *kUnevenStack =
    "an output that it collects must have the same shape in each iteration";

constexpr int64_t measured(int64_t value, bool isNegated) {
  value = std::clamp(value, -kMaxMeasured, kMaxMeasured);
  return std::max<int64_t>(isNegated ? -value : value, 0);
}

/// Its `Size`s refer to its own sizes, which start with all the model's symbols. In its launches,
/// `Space::Input` and `Space::Output` count its own inputs and results.
struct Segment {
  struct Result {
    int64_t slot;
    Size bytes;
  };

  size_t sizeCount;
  ComputeSizes computeSizes;
  Table<Requirement> requirements;
  Size workspaceBytes;
  /// A range of the descriptor's launches.
  size_t firstLaunch, endLaunch;
  Table<int64_t> inputSlots;
  Table<Result> results;
};

struct Step {
  enum class Action : int64_t { // NOLINT(performance-enum-size)
    /// Runs segment `target`.
    Run,
    /// Sets symbol `target` from the int64 at `position` in `slot`.
    Measure,
    MeasureNegated,
    /// Goes on at step `target`: always, or if the bool in `slot` is false.
    Jump,
    JumpUnless,
    /// Exchanges `slot` with slot `target`.
    Swap,
    /// Empties slot `target`.
    Clear,
    /// Copies `slot` to the end of slot `target`.
    Append,
    /// Makes native call `target`.
    Call
  };

  Action action;
  int64_t target, slot, position;
  const char *sourceNodes;
};

} // namespace opweave::artifact
