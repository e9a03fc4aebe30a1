#include "opweave/Operators/Selections.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Measures.h"

namespace opweave::ops {
namespace {

using weave::Function;

Tensor countTrue(Tensor mask, const Axes &axes) { return sum(cast(mask, kInt64), axes); }

Tensor isAnyTrue(Tensor mask) { return 0 < countTrue(mask, axesFrom(0, mask.rank())); }

Tensor ascendingOrder(Tensor keys) { return topK(keys, 0, keys.size(0), false).second; }

/// Where each element of a permutation went.
Tensor inverted(Tensor order) { return scatterAt(order, order, positionsAlong(order, 0), 0); }

/// A stable sort by each column in turn, from the last.
Tensor orderOfRows(Tensor rows) {
  Graph &graph = rows.graph();
  if (rows.size(1) == 1)
    return ascendingOrder(squeeze(rows, {1}));
  return loop(graph, graph.size(rows.size(1)), {}, {graph.iota(rows.size(0))},
              [&](Tensor number, const Tensors &order) {
                Tensor column = gatherAt(rows, graph.size(rows.size(1) - 1) - number, 1);
                return Turn{{},
                            {gatherAt(order[0], ascendingOrder(gatherAt(column, order[0], 0)), 0)}};
              })[0];
}

Boxes pick(const Boxes &boxes, const std::function<Tensor(Tensor)> &from) {
  return {from(boxes.top), from(boxes.left), from(boxes.bottom), from(boxes.right)};
}

/// Which of the boxes [classes, best first] stay. All classes go in step. Each turn keeps the best
/// box that is left of each, and drops its overlaps.
Tensor keepInOrder(const Boxes &sorted, Tensor isLeft, Tensor limit, Tensor maxOverlap) {
  Tensor rank = positionsAlong(isLeft, 1), none = broadcastTo(isLeft.like(0), isLeft.shape());
  auto keepBest = [&](Tensor, const Tensors &states) {
    Tensor best = reduce(Function::Min, where(states[0], rank, rank.likeSize(rank.size(1))), {1});
    Boxes kept = pick(sorted, [&](Tensor edge) { return gatherElements(edge, best, 1); });
    Tensor remains = states[0] & (best < rank) & !(maxOverlap < overlapOf(kept, sorted));
    return Turn{isAnyTrue(remains), {remains, states[1] | equal(rank, best)}};
  };
  return loop(limit.graph(), limit, isAnyTrue(isLeft), {isLeft, none}, keepBest)[1];
}

} // namespace

Tensor overlapOf(const Boxes &a, const Boxes &b) {
  auto area = [](const Boxes &box) {
    return relu(box.bottom - box.top) * relu(box.right - box.left);
  };
  Tensor shared = area({maximum(a.top, b.top), maximum(a.left, b.left), minimum(a.bottom, b.bottom),
                        minimum(a.right, b.right)});
  return where(0 < shared, shared / (area(a) + area(b) - shared), shared.like(0));
}

Tensor nonZeroPositions(Tensor x) {
  Graph &graph = x.graph();
  Dim count = product(x.shape());
  // Old exporters write a range as the positions of a tensor of ones.
  if (auto fill = x.value().getDefiningOp<weave::BroadcastOp>();
      fill && product(weave::shapeOf(fill.getInput())) == 1 &&
      knownTruth(cast({graph, fill.getInput()}, kBool)) == true)
    return graph.iota(count);
  Tensor isHit = reshape(cast(x, kBool), {count});
  Tensor ranks = cumulative(Function::Add, cast(isHit, kInt64), 0, false, true);
  return scatterAt(broadcastTo(ranks.like(0), {measure(countTrue(isHit, {0}))}),
                   where(isHit, ranks, ranks.like(-1)), graph.iota(count), 0);
}

Tensor coordinatesOf(Tensor positions, const Shape &shape) {
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(product(std::span(shape).subspan(axis + 1)));
  return unsqueeze(positions, {1}) / positions.graph().sizes(strides) %
         positions.graph().sizes(shape);
}

Tensor slice(Tensor x, int64_t axis, Tensor start, Tensor end, Tensor step) {
  requireTrue(cast(step, kBool), "a step is 0");
  Tensor size = x.graph().size(x.size(axis)), isBackward = cast(step < 0, kInt64);
  auto clamped = [&](Tensor position, Tensor low) {
    return clamp(where(position < 0, position + size, position), low, size - isBackward);
  };
  step = clamp(step, step.likeSize(-kMaxTensorBytes), step.likeSize(kMaxTensorBytes));
  start = clamped(start, size.like(0));
  Tensor count = (clamped(end, -isBackward) - start + step - sign(step)) / step;
  if (std::optional<Dim> fixed = evaluateSize(step.value(), {}); fixed && fixed->isConstant()) {
    Dim first = measure(start);
    return take(x, axis, first, measure(count), fixed->constant());
  }
  return gatherAt(x, start + x.graph().iota(measure(count)) * step, axis);
}

Distinct distinctRows(Tensor rows, bool isSorted) {
  Tensor order = orderOfRows(rows), sorted = gatherAt(rows, order, 0);
  Tensor position = positionsAlong(order, 0);
  Tensor previous = gatherAt(sorted, maximum(position - 1, 0), 0);
  Tensor isFirst =
      equal(position, 0) | (0 < squeeze(countTrue(!equal(sorted, previous), {1}), {1}));
  Tensor starts = nonZeroPositions(isFirst);
  Tensor ends = pad(starts, {-1}, {1}, starts.likeSize(rows.size(0)));
  Tensor groups = cumulative(Function::Add, cast(isFirst, kInt64), 0, false, false) - 1;
  Distinct found{gatherAt(order, starts, 0), ends - starts, scatterAt(order, order, groups, 0)};
  if (isSorted)
    return found;
  Tensor byFirst = ascendingOrder(found.firsts);
  return {gatherAt(found.firsts, byFirst, 0), gatherAt(found.counts, byFirst, 0),
          gatherAt(inverted(byFirst), found.groups, 0)};
}

// A few of the best candidates nearly always fill the limit, and sorting all the others would take
// most of the time. So it starts with those, and tries again with more if a class falls short.
Tensor suppressOverlaps(const BoxSource &boxesAt, Tensor scores, Tensor limit, Tensor maxOverlap,
                        Optional minScore) {
  constexpr double kGrowth = 16;
  Graph &graph = scores.graph();
  auto isCandidate = [&](Tensor x) { return minScore ? *minScore < x : !isNan(x); };
  Shape shape = scores.shape();
  scores = flatten(scores, 2);
  Tensor counts = countTrue(isCandidate(scores), {1});
  Tensor most = reshape(maximum(reduce(Function::Max, counts, {0}), 0), {});
  // Most classes usually have no candidate.
  Tensor lines = nonZeroPositions(counts), classes = coordinatesOf(lines, {shape[0], shape[1]});
  scores = gatherAt(scores, lines, 0);
  scores =
      where(isCandidate(scores), scores, scores.like(-std::numeric_limits<double>::infinity()));
  counts = gatherAt(counts, lines, 0);
  limit = clamp(reshape(limit, {}), most.like(0), most);

  auto tryBest = [&](Tensor, const Tensors &states) {
    Tensor wanted = minimum(states[0] * kGrowth, most);
    Dim width = measure(wanted);
    Tensor order = topK(scores, 1, width, true).second;
    Tensor isKept = keepInOrder(boxesAt(take(classes, 1, 0, 1) * graph.size(shape[2]) + order),
                                positionsAlong(order, 1) < counts, limit, maxOverlap);
    Tensor kept = nonZeroPositions(isKept);
    Tensor box = gatherAt(reshape(order, {product(order.shape())}), kept, 0);
    Tensors row{gatherAt(classes, kept / graph.size(width), 0), unsqueeze(box, {1})};
    return Turn{isAnyTrue((countTrue(isKept, {1}) < limit) & (wanted < counts)),
                {wanted, concat(row, 1)}};
  };
  return loop(graph, {}, {}, {limit, broadcastTo(limit.like(0), {0, 3})}, tryBest)[1];
}

Tensor suppressOverlaps(const Boxes &boxes, Tensor scores, Tensor limit, Tensor maxOverlap,
                        Optional minScore) {
  auto boxesAt = [&](Tensor positions) {
    return pick(boxes, [&](Tensor edge) {
      return gatherAt(reshape(edge, {product(edge.shape())}), positions, 0);
    });
  };
  return suppressOverlaps(boxesAt, scores, limit, maxOverlap, minScore);
}

} // namespace opweave::ops
