#pragma once

#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

/// Branches and loops. A body may read any tensor from outside. Sizes may differ between branches
/// and between turns, but not ranks, except that a tensor of shape [0] stands for any empty one.
namespace opweave::ops {

using Tensors = std::vector<Tensor>;

/// A failure that no choice of inputs avoids, so it counts in any branch.
class Unsupported : public Error {
public:
  using Error::Error;
};

/// Both branches are valid, but no one type describes their results.
class RanksDiffer : public Error {
public:
  using Error::Error;
};

/// The value of a one-element condition, if it is the same on every run.
std::optional<bool> knownTruth(Tensor condition);

/// Builds both branches, and runs one. If one throws, a run that takes it fails with that message.
Tensors choose(Tensor condition, const std::function<Tensors()> &then,
               const std::function<Tensors()> &otherwise);

/// What one turn of a loop computes.
struct Turn {
  Optional goesOn;
  Tensors states, collected;
};

/// `body` takes the turn's int64 number and the states. It may be built more than once.
using LoopBody = std::function<Turn(Tensor, const Tensors &)>;

/// Runs at most `limit` turns, starting only if `starts` is true. Returns the last states, and then
/// each collected value stacked along a new first axis.
Tensors loop(Graph &graph, Optional limit, Optional starts, Tensors states, const LoopBody &body);

/// The number of the turn of each loop whose body is being built, the innermost first.
Tensors enclosingTurns(Graph &graph);

/// Keeps what `build` builds only if that returns true.
bool attempt(Graph &graph, const std::function<bool()> &build);

} // namespace opweave::ops
