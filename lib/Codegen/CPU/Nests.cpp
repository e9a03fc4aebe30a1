#include "Nests.h"

namespace opweave::cpu {

using namespace weave;
using mlir::Value;

Index Nest::place(Index index, const Index &outerIndex, const Dim &position) const {
  for (auto [axis, value] : llvm::zip(outer, outerIndex))
    index[axis] = value;
  Index innerIndex = delinearize(position, permute(shape, merged));
  for (auto [axis, value] : llvm::zip(merged, innerIndex))
    index[axis] = value;
  return index;
}

NestPlanner::NestPlanner(FusionOp fusion)
    : result(fusion.getType()), resultIndex(probes.next(result.getShape())),
      root(fusion.getRoot()) {}

Axes NestPlanner::resultAxesOutermostFirst() const {
  Axes axes = result.getLayout().order(result.getRank());
  for (const Layout::Block &block : result.getLayout().blocks()) {
    std::erase(axes, block.axis);
    axes.push_back(block.axis);
  }
  std::erase_if(axes, [&](int64_t axis) { return result.getShape()[axis] == 1; });
  return axes;
}

bool NestPlanner::putContiguousLast(Axes &axes, Value value, const Index &index) {
  std::optional<Read> read = largestInputRead(value, index, probes);
  auto found = llvm::find_if(axes, [&](int64_t axis) {
    return read && typeOf(read->value).getOffset(read->index).strideAlong(index[axis]) == Dim(1);
  });
  if (found == axes.end())
    return false;
  std::rotate(found, found + 1, axes.end());
  return true;
}

Nest NestPlanner::nestOver(Value value, const Index &index, const Axes &axes) {
  Nest nest{shapeOf(value)};
  for (int64_t split = 0; split <= std::ssize(axes); ++split) {
    nest.outer.assign(axes.begin(), axes.begin() + split);
    nest.merged.assign(axes.begin() + split, axes.end());
    if (nest.merged.size() <= 1)
      break;
    if (Walk walk = walkOf(value, index, nest); walk.isLinear && !walk.hasEdges)
      break;
  }
  return nest;
}

NestPlanner::Walk NestPlanner::walkOf(Value value, const Index &index, const Nest &nest) {
  Dim position = probes.next(nest.innerExtent());
  Index moving = nest.place(index, {}, position);
  Walk walk = walkAlong(value, moving, position);
  walk.isLinear &= value != root || result.getOffset(moving).strideAlong(position);
  return walk;
}

NestPlanner::Walk NestPlanner::walkAlong(Value value, const Index &index, const Dim &position) {
  Walk walk;
  for (const Read &read : traceReads(value, index, probes)) {
    walk.hasEdges |= llvm::any_of(read.conditions, [&](const Dim &c) { return c.uses(position); });
    if (llvm::isa<mlir::BlockArgument>(read.value))
      walk.isLinear &= typeOf(read.value).getOffset(read.index).strideAlong(position).has_value();
  }
  return walk;
}

} // namespace opweave::cpu
