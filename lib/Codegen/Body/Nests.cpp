#include "opweave/Codegen/Nests.h"

namespace opweave::codegen {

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

RowPlanner::RowPlanner(FusionOp fusion) : NestPlanner(fusion) {
  for (const Read &read : traceReads(root, resultIndex, probes))
    if (auto reduce = read.value.getDefiningOp<ReduceOp>())
      reductionIndices[reduce] = read.index;
  for (int64_t axis : resultAxesOutermostFirst()) {
    bool isRow = reductionIndices.empty() ||
                 llvm::is_contained(reductionIndices.begin()->second, resultIndex[axis]);
    (isRow ? rowAxes : innerAxes).push_back(axis);
  }
}

Index RowPlanner::indexOf(ReduceOp reduce, const Index &row) {
  Index index = reductionIndices[reduce];
  for (Dim &position : index)
    position = row.empty() || position == 0
                   ? position
                   : row[llvm::find(resultIndex, position) - resultIndex.begin()];
  return index;
}

Index RowPlanner::probeOf(ReduceOp reduce) {
  return reduce.getReads(reductionIndices[reduce], probes)[0].index;
}

std::pair<Axes, bool> RowPlanner::reductionAxes(ReduceOp reduce) {
  Axes axes = reduce.getAxes();
  bool isContiguous = putContiguousLast(axes, reduce.getInput(), probeOf(reduce));
  return {axes, isContiguous};
}

} // namespace opweave::codegen
