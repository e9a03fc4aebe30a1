// Gives each intermediate result an offset in one workspace.
//
// 0. Kernels that need not run become aliases, so several values may share a buffer.
// 1. A buffer lives from its first writer to its last reader. Two that live at once must not
// overlap.
// 2. Largest first, each takes the lowest gap that it fits, with symbols at typical sizes. While
//    that needs more than is ever live at once, the buffer on top goes first in another try.
// 3. That fixes which lies above which, so offsets hold at all sizes: each buffer starts where the
//    highest of those beneath it ends.
//
// Those steps look at each pair that lives at once. Where there are millions, a buffer instead
// takes the place of a dead one of its size, or else a new place on top.
#include "SharedBuffers.h"
#include "opweave/Support/Error.h"

#include "llvm/ADT/StringMap.h"

#include <deque>
#include <map>

namespace opweave {
namespace {

using namespace weave;

struct Buffer {
  mlir::Value owner;
  int64_t position, lastReader;
  Dim bytes;
  int64_t typicalBytes;
  std::vector<Buffer *> conflicts;
  std::optional<int64_t> typicalOffset;
  std::optional<Dim> end;
};

/// In the order in which they are first written.
void findBuffers(mlir::func::FuncOp graph, const SharedBuffers &shared,
                 std::deque<Buffer> &buffers) {
  llvm::MapVector<mlir::Value, std::pair<int64_t, int64_t>> lives;
  for (auto [position, fusion] : llvm::enumerate(graph.getOps<FusionOp>()))
    for (mlir::ValueRange values :
         {mlir::ValueRange(fusion.getInputs()), mlir::ValueRange(fusion.getResults())})
      for (mlir::Value value : values)
        lives.try_emplace(shared.placeOf(value).owner, position, 0).first->second.second =
            static_cast<int64_t>(position);
  llvm::DenseSet<mlir::Value> outputs;
  for (mlir::Value output : graph.front().getTerminator()->getOperands())
    outputs.insert(shared.placeOf(output).owner);
  for (auto [owner, life] : lives) {
    if (!owner.getDefiningOp<FusionOp>() || outputs.contains(owner))
      continue;
    Dim bytes = ceilDiv(typeOf(owner).getByteCount(), kBufferAlignment) * kBufferAlignment;
    buffers.push_back(
        {owner, life.first, life.second, bytes, std::max<int64_t>(estimate(bytes), 1)});
  }
}

/// Gives up, and returns false, where there are too many.
bool findConflicts(std::deque<Buffer> &buffers) {
  constexpr int64_t kFreePairs = 1 << 21, kPairsPerBuffer = 32;
  int64_t room = kFreePairs + kPairsPerBuffer * std::ssize(buffers);
  std::vector<Buffer *> live;
  for (Buffer &buffer : buffers) {
    std::erase_if(live, [&](Buffer *other) { return other->lastReader < buffer.position; });
    room -= std::ssize(live);
    if (room < 0)
      return false;
    buffer.conflicts = live;
    for (Buffer *other : live)
      other->conflicts.push_back(&buffer);
    live.push_back(&buffer);
  }
  return true;
}

struct Plan {
  llvm::DenseMap<mlir::Value, Dim> starts;
  Dim workspace;
};

Plan placeAmongEqualSizes(const std::deque<Buffer> &buffers) {
  Plan plan;
  // For each size, the places by their last readers.
  llvm::StringMap<std::multimap<int64_t, Dim>> placesBySize;
  for (const Buffer &buffer : buffers) {
    std::multimap<int64_t, Dim> &places = placesBySize[buffer.bytes.str()];
    Dim start = !places.empty() && places.begin()->first < buffer.position
                    ? places.extract(places.begin()).mapped()
                    : std::exchange(plan.workspace, plan.workspace + buffer.bytes);
    places.emplace(buffer.lastReader, start);
    plan.starts[buffer.owner] = start;
  }
  return plan;
}

void recordOffsets(mlir::func::FuncOp graph, const SharedBuffers &shared,
                   const llvm::DenseMap<mlir::Value, Dim> &starts) {
  for (FusionOp fusion : graph.getOps<FusionOp>()) {
    Shape offsets;
    for (mlir::Value result : fusion.getResults()) {
      auto [owner, bytes] = shared.placeOf(result);
      offsets.push_back(starts.contains(owner) ? starts.at(owner) + bytes : -1);
    }
    if (offsets != Shape(offsets.size(), -1))
      fusion.setOffsets(offsets);
  }
}

int64_t lowestGap(Buffer &buffer) {
  std::ranges::sort(buffer.conflicts, {}, &Buffer::typicalOffset);
  int64_t offset = 0;
  for (const Buffer *other : buffer.conflicts)
    if (other->typicalOffset && *other->typicalOffset < offset + buffer.typicalBytes)
      offset = std::max(offset, *other->typicalOffset + other->typicalBytes);
  return offset;
}

void placeAtTypicalSizes(std::vector<Buffer *> order) {
  constexpr int kMaxTries = 48;
  int64_t floor = 0;
  for (const Buffer *buffer : order) {
    int64_t live = buffer->typicalBytes;
    for (const Buffer *other : buffer->conflicts)
      live += other->position <= buffer->position ? other->typicalBytes : 0;
    floor = std::max(floor, live);
  }
  auto endOf = [](const Buffer *buffer) { return *buffer->typicalOffset + buffer->typicalBytes; };
  auto place = [&] {
    for (Buffer *buffer : order)
      buffer->typicalOffset.reset();
    for (Buffer *buffer : order)
      buffer->typicalOffset = lowestGap(*buffer);
    return std::ranges::max_element(order, {}, endOf);
  };
  std::ranges::sort(order, {}, [](Buffer *b) { return std::pair(-b->typicalBytes, b->position); });
  std::vector<Buffer *> best;
  int64_t lowest = std::numeric_limits<int64_t>::max();
  for (int i = 0; i < kMaxTries && lowest > floor && !order.empty(); ++i) {
    auto top = place();
    if (endOf(*top) < lowest) {
      lowest = endOf(*top);
      best = order;
    }
    std::rotate(order.begin(), top, top + 1);
  }
  order = best;
  place();
}

Plan placeInGaps(mlir::func::FuncOp graph, std::deque<Buffer> &buffers) {
  auto pointers = llvm::make_pointer_range(buffers);
  std::vector<Buffer *> order(pointers.begin(), pointers.end());
  placeAtTypicalSizes(order);

  auto builder = mlir::OpBuilder::atBlockBegin(&graph.front());
  int64_t letCount = 0;
  // Each maximum that does not simplify gets a name, or the nested ones would grow exponentially.
  // No model's symbol starts with an underscore.
  auto higher = [&](const Dim &a, const Dim &b) {
    Dim value = max(a, b);
    if (value == a || value == b)
      return value;
    std::string name = fmt::format("_end{}", letCount++);
    LetOp::create(builder, graph.getLoc(), name, value);
    return Dim::symbol(name);
  };
  std::ranges::sort(order, {}, [](Buffer *b) { return std::pair(b->typicalOffset, b->position); });
  Dim workspace;
  llvm::DenseMap<mlir::Value, Dim> starts;
  for (Buffer *buffer : order) {
    Dim offset;
    for (const Buffer *other : buffer->conflicts)
      offset = higher(offset, other->end.value_or(0));
    starts[buffer->owner] = offset;
    buffer->end = offset + buffer->bytes;
    workspace = higher(workspace, offset + buffer->bytes);
  }
  return {std::move(starts), workspace};
}

} // namespace

void planMemory(mlir::func::FuncOp graph, bool sharesBuffers) {
  SharedBuffers shared;
  if (sharesBuffers)
    shared.findAliases(graph);
  std::deque<Buffer> buffers;
  findBuffers(graph, shared, buffers);
  Plan plan = findConflicts(buffers) ? placeInGaps(graph, buffers) : placeAmongEqualSizes(buffers);
  recordOffsets(graph, shared, plan.starts);
  graph->setAttr(kWorkspaceBytes, DimAttr::get(graph.getContext(), plan.workspace));
}

} // namespace opweave
