// Gives each intermediate result an offset in one workspace.
//
// 0. A kernel that would only copy its input byte for byte becomes an alias of it.
// 1. A buffer lives from its kernel to its last reader. Two that live at once must not overlap.
// 2. Largest first, each takes the lowest gap that it fits, with symbols at typical sizes.
// 3. That fixes which lies above which, so offsets hold at all sizes: each buffer starts where the
//    highest of those beneath it ends.
#include "Utilities.h"
#include "opweave/Support/Error.h"

#include <deque>

namespace opweave {
namespace {

using namespace weave;

struct Buffer {
  FusionOp producer;
  int64_t position, lastReader;
  Dim bytes;
  int64_t typicalBytes;
  std::vector<Buffer *> conflicts;
  std::optional<int64_t> typicalOffset;
  std::optional<Dim> end;
};

bool copiesUnchanged(FusionOp fusion) {
  Index index = VariableSource().next(fusion.getType().getShape());
  Read read = resolveView(fusion.getRoot(), index);
  return llvm::isa<mlir::BlockArgument>(read.value) &&
         typeOf(read.value).getByteCount() == fusion.getType().getByteCount() &&
         typeOf(read.value).getOffset(read.index) == fusion.getType().getOffset(index);
}

/// Returns the results that lie in the model's outputs.
llvm::DenseSet<mlir::Value> markAliases(mlir::func::FuncOp graph) {
  llvm::DenseSet<mlir::Value> outputs;
  for (FusionOp fusion : graph.getOps<FusionOp>()) {
    if (copiesUnchanged(fusion)) {
      // Each output has memory of its own, which only a kernel can fill.
      mlir::Value storage = storageOf(fusion.getInputs()[0]);
      fusion.setAlias(!isOutput(fusion.getResult(0)) ||
                      (storage.getDefiningOp<FusionOp>() && !outputs.contains(storage)));
    }
    if (isOutput(fusion.getResult(0)))
      outputs.insert(storageOf(fusion.getResult(0)));
  }
  return outputs;
}

void findBuffers(mlir::func::FuncOp graph, std::deque<Buffer> &buffers) {
  llvm::DenseSet<mlir::Value> outputs = markAliases(graph);
  llvm::DenseMap<mlir::Operation *, int64_t> positions;
  llvm::DenseMap<mlir::Value, int64_t> lastReaders;
  for (mlir::Operation &op : graph.front()) {
    int64_t position = positions.try_emplace(&op, positions.size()).first->second;
    for (mlir::Value value : op.getOperands())
      lastReaders[storageOf(value)] = position;
  }
  std::vector<Buffer *> live;
  for (FusionOp fusion : graph.getOps<FusionOp>()) {
    if (fusion.getAlias() || outputs.contains(fusion.getResult(0)))
      continue;
    int64_t lastReader = std::max(lastReaders[fusion.getResult(0)], positions[fusion]);
    Dim bytes = ceilDiv(fusion.getType().getByteCount(), kBufferAlignment) * kBufferAlignment;
    std::erase_if(live, [&](Buffer *other) { return other->lastReader < positions[fusion]; });
    buffers.push_back({fusion, positions[fusion], lastReader, bytes,
                       std::max<int64_t>(estimate(bytes), 1), live});
    for (Buffer *other : live)
      other->conflicts.push_back(&buffers.back());
    live.push_back(&buffers.back());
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

} // namespace

void planMemory(mlir::func::FuncOp graph) {
  std::deque<Buffer> buffers;
  findBuffers(graph, buffers);
  auto order = llvm::to_vector(llvm::make_pointer_range(buffers));
  std::ranges::sort(order, {}, [](Buffer *b) { return std::pair(-b->typicalBytes, b->position); });
  for (Buffer *buffer : order)
    buffer->typicalOffset = lowestGap(*buffer);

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
  for (Buffer *buffer : order) {
    Dim offset;
    for (const Buffer *other : buffer->conflicts)
      offset = higher(offset, other->end.value_or(0));
    buffer->producer.setOffsets(Shape{offset});
    buffer->end = offset + buffer->bytes;
    workspace = higher(workspace, offset + buffer->bytes);
  }
  graph->setAttr(kWorkspaceBytes, DimAttr::get(graph.getContext(), workspace));
}

} // namespace opweave
