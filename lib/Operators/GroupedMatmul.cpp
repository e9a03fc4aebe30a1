// A counting sort puts the rows of each group into tiles of their own. A tile needs only one
// matrix, so all of them are one batched matmul.
#include "opweave/Operators/GroupedMatmul.h"

#include "opweave/Operators/Lookups.h"

namespace opweave::ops {
namespace {

constexpr int64_t kFewestTileRows = 6, kMostTileRows = 96;

Tensor inTiles(Tensor x, Tensor matrices, Tensor groups, int64_t tileRows) {
  Graph &graph = x.graph();
  Dim count = product(groups.shape()), groupCount = matrices.size(0);
  Tensor chosen = materialize(checkedPositions(reshape(groups, {count}), groupCount));
  Tensor isMember = cast(equal(unsqueeze(chosen, {1}), graph.iota(groupCount)), kInt64);
  Tensor tileCounts = (sum(isMember, {0}) + graph.size(tileRows - 1)) / graph.size(tileRows);
  Tensor ends = cumulative(weave::Function::Add, tileCounts, 1, false, false);
  Tensor places = (ends - tileCounts) * graph.size(tileRows) +
                  cumulative(weave::Function::Add, isMember, 0, false, /*exclusive=*/true);
  places = materialize(squeeze(sum(isMember * places, {1}), {1}));

  // Each group leaves less than one tile empty. What is empty repeats row 0, and is never read.
  Dim tiles = floorDiv(count + groupCount * (tileRows - 1), tileRows);
  Tensor sources = scatterAt(broadcastTo(places.like(0), {tiles * tileRows}), places,
                             graph.iota(count) / graph.size(groups.size(1)), 0);
  Tensor owners = sum(cast(ends <= unsqueeze(graph.iota(tiles), {1}), kInt64), {1});
  Tensor products = matmul(
      gatherAt(padAxis(x, 0, 0, max(1 - x.size(0), 0)), reshape(sources, {tiles, tileRows}), 0),
      gatherClamped(matrices, squeeze(owners, {1}), 0));
  return gatherAt(flatten(products, 2), reshape(places, groups.shape()), 0);
}

} // namespace

Tensor groupedMatmul(Tensor x, Tensor matrices, Tensor groups) {
  x = conform(x, {x.size(0), matrices.size(1)});
  groups = conform(groups, {x.size(0), groups.size(1)});
  int64_t share =
      estimate(product(groups.shape())) / std::max<int64_t>(estimate(matrices.size(0)), 1);
  // Longer tiles copy fewer matrices, and leave more rows empty.
  if (share >= kFewestTileRows)
    return inTiles(x, matrices, groups,
                   std::min(share / kFewestTileRows * kFewestTileRows, kMostTileRows));
  // As a sum, the lookup joins the kernel. A matmul would first copy a matrix for each row.
  return squeeze(sum(unsqueeze(x, {1, 3}) * gather(matrices, groups, 0), {2}), {2});
}

} // namespace opweave::ops
