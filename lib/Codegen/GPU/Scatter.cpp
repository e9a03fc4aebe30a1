// The skeleton for scatter. Each element of the result belongs to one thread, which copies it and
// then applies its updates in order. Blocks of rows are dealt out to workgroups in turn. Each goes
// through all indices a tile at a time, and lists those that concern it for its threads.
#include "LineTeams.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace weave;

/// The indices of a tile that one thread looks at, and the entries of the list in a step of a loop.
constexpr int64_t kRun = 4, kTile = kRun * kThreads;
/// More workgroups share the updates better, but each reads all the indices.
constexpr int64_t kWorkgroupsPerCore = 4, kMaxRowsPerThread = 4096;

class ScatterKernel {
public:
  ScatterKernel(KernelContext &kernel, ScatterOp op)
      : kernel(kernel), b(kernel.b), op(op), shape(op.getType().getShape()), rows(shape[1]),
        count(shapeOf(op.getIndices())[0]),
        team(kernel, shape[2] == 1 ? teamSizeFor(rows.isConstant() ? rows.constant() : kThreads)
                                   : kThreads / teamSizeFor(estimate(shape[0] * shape[2]))) {}

  std::string emit() {
    int64_t across = ceilDiv(estimate(shape[0] * shape[2]), kThreads / team.size).constant();
    Dim blocks = ceilDiv(rows, team.size);
    int64_t typicalBlocks = ceilDiv(estimate(rows), team.size).constant();
    parts = kernel.target.cores * kWorkgroupsPerCore / std::max<int64_t>(across, 1);
    parts = static_cast<int64_t>(
        llvm::bit_ceil<uint64_t>(std::max({parts, typicalBlocks / kMaxRowsPerThread, int64_t{1}})));
    listedRows = b.shared(b.getIntegerType(b.indexBits), kTile, /*hasQuads=*/false);
    listedUpdates = b.shared(b.getIntegerType(b.indexBits), kTile, /*hasQuads=*/false);

    team.forEachLine(min(blocks, parts), [&](const Dim &part) {
      team.ifOwnLine([&] {
        kernel.strided(
            part * team.size + team.member, parts * team.size, rows, [&](const Dim &row) {
              kernel.body.storeInResult(op.getInput(), team.at(b.variable(row, rows)), {});
            });
      });
      b.loop(ceilDiv(count, kTile), [&](const Dim &tile) {
        Dim listed = list(tile * kTile + kernel.thread * kRun, part);
        b.barrier();
        team.ifOwnLine([&] {
          b.loop(0, ceilDiv(listed, kRun), kTile / kRun, [&](const Dim &step) {
            for (int64_t i = 0; i < kRun; ++i)
              b.when({listed - 1 - step * kRun - i}, [&] { apply(step * kRun + i); });
          });
        });
        b.barrier();
      });
    });
    return fmt::format("scatter by {}", team.size);
  }

private:
  /// Lists, in order, the indices of a tile whose rows are of this part. Returns their number.
  Dim list(const Dim &first, const Dim &part) {
    Number none = team.number(0), found = none;
    std::vector<Number> targets, hits;
    for (int64_t i = 0; i < kRun; ++i) {
      Register index(b, b.emitInt64(-1));
      b.when({count - 1 - first - i}, [&] {
        index.set(kernel.body.valueAt(op.getIndices(), {b.variable(first + i, count)}, {}));
      });
      Number row{&b, index.get(), kUInt64}, isInside = row < team.number(rows).to(kUInt64);
      targets.push_back(isInside.select(row.to(none.element), 0));
      Dim owner = mod(floorDiv(b.variable(targets.back().value, rows), team.size), parts);
      hits.push_back(isInside & team.number(owner).equals(team.number(part)));
      found = found + hits.back().to(none.element);
    }
    LineTeams::Totals totals = team.scanWorkgroup(
        {found}, {none}, [](const Record &x, const Record &y) { return Record{x[0] + y[0]}; });
    Number next = totals.before[0];
    for (int64_t i = 0; i < kRun; ++i) {
      b.whenTrue(hits[i].value, [&] {
        Dim entry = b.variable(next.value, kTile);
        b.storeShared({targets[i].value}, listedRows, entry);
        b.storeShared({b.emit(first + i)}, listedUpdates, entry);
      });
      next = next + hits[i].to(none.element);
    }
    return b.variable(totals.all[0].value, kTile + 1);
  }

  void apply(const Dim &entry) {
    Dim row = b.variable(b.loadShared(listedRows, entry, 1)[0], rows);
    b.whenTrue(team.number(mod(row, team.size)).equals(team.number(team.member)).value, [&] {
      Number update =
          team.read(op.getUpdates(), b.variable(b.loadShared(listedUpdates, entry, 1)[0], count));
      team.storeResult(op.getAdds() ? team.loadResult(row) + update : update, row);
    });
  }

  KernelContext &kernel;
  GpuBuilder &b;
  ScatterOp op;
  Shape shape;
  Dim rows, count;
  LineTeams team;
  /// At most this many workgroups share a line.
  int64_t parts = 1;
  GpuBuilder::Shared listedRows, listedUpdates;
};

} // namespace

std::string emitScatter(KernelContext &kernel, ScatterOp op) {
  return ScatterKernel(kernel, op).emit();
}

} // namespace opweave::gpu
