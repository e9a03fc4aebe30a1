// The skeleton for maps, pooling and reductions.
//
// In a map, each thread takes a quad of the result in the order of its memory. Otherwise a team of
// threads takes a row: they share out each reduction, combine their totals, and share out the
// result. Neighbouring threads read neighbouring elements, whether those are of one row or not.
#include "Skeletons.h"
#include "TeamSize.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Codegen/Nests.h"
#include "opweave/Dialect/Functions.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

/// A thread takes a reduction of up to this many elements alone, with no loop.
constexpr int64_t kMaxUnrolledTaps = 9;

class RowKernel : RowPlanner {
public:
  explicit RowKernel(KernelContext &kernel)
      : RowPlanner(kernel.fusion), kernel(kernel), b(kernel.b) {}

  std::string emit() {
    int64_t length = 1;
    bool hasLimits = false, isUnrolled = innerAxes.empty();
    for (ReduceOp reduce : kernel.fusion.getOps<ReduceOp>()) {
      Dim count = product(permute(shapeOf(reduce.getInput()), reduce.getAxes()));
      length = std::max(length, estimate(count));
      hasLimits |= !reduce.getLimits().empty();
      isUnrolled &= isNonNegative(kMaxUnrolledTaps - count) && !hasLimits;
    }
    if (reductionIndices.empty() && emitTranspose(kernel))
      return "transpose";
    if (isUnrolled) {
      emitQuads();
      return reductionIndices.empty() ? "map" : "pool";
    }
    isWithinRows =
        rowAxes.empty() || reductionAxes(*kernel.fusion.getOps<ReduceOp>().begin()).second;
    if (!isWithinRows)
      putContiguousLast(rowAxes, root, resultIndex);
    int64_t rows = estimate(product(permute(result.getShape(), rowAxes)));
    team = hasLimits ? 1 : teamSizeFor(kernel.target, rows, length, isWithinRows);
    emitTeams();
    return fmt::format("reduce {} by {}", isWithinRows ? "along rows" : "across rows", team);
  }

private:
  void emitQuads() {
    Nest all{result.getShape(), {}, rowAxes};
    Dim count = all.innerExtent(), whole = floorDiv(count, kQuad);
    auto emitElement = [&](const Dim &position) {
      Index index = all.place(Index(result.getRank()), {}, position);
      provideReductions(index, 0);
      kernel.body.storeResults(index, {});
    };
    kernel.forEachThread(ceilDiv(count, kQuad), [&](const Dim &quad) {
      auto emitWhole = [&] {
        Dim first = b.variable(quad, whole) * kQuad;
        b.inQuads(
            [&] { b.unrolledLoop(kQuad, kQuad, [&](const Dim &i) { emitElement(first + i); }); });
      };
      b.when({whole - 1 - quad}, emitWhole,
             [&] { b.loop(whole * kQuad, count, count, emitElement); });
    });
  }

  void emitTeams() {
    Nest rows{result.getShape(), {}, rowAxes}, inner{result.getShape(), {}, innerAxes};
    int64_t rowsAtOnce = kThreads / team;
    Dim count = rows.innerExtent();
    teamStride = isWithinRows ? 1 : rowsAtOnce;
    kernel.forEachWorkgroup({ceilDiv(count, rowsAtOnce)}, kThreads, [&](const Index &workgroup) {
      Dim member = team == 1 ? 0 : b.variable(mod(floorDiv(kernel.thread, teamStride), team), team);
      Dim position = workgroup[0] * rowsAtOnce + (isWithinRows ? floorDiv(kernel.thread, team)
                                                               : mod(kernel.thread, rowsAtOnce));
      // Threads past the last row repeat it, since all must meet at the barriers.
      Index row =
          rows.place(Index(result.getRank()), {}, b.variable(min(position, count - 1), count));
      provideReductions(row, member);
      b.when({count - 1 - position}, [&] {
        shareOut(inner.innerExtent(), member,
                 [&](const Dim &i) { kernel.body.storeResults(inner.place(row, {}, i), {}); });
      });
    });
  }

  /// Runs `step` for this member's share of [0, count).
  void shareOut(const Dim &count, const Dim &member, KernelBuilder::Body step) {
    if (team == 1 && isNonNegative(kMaxUnrolledTaps - count))
      return b.unrolledLoop(count, kMaxUnrolledTaps, step);
    if (!isWithinRows || mod(count, kQuad) != 0)
      return kernel.strided(member, team, count, step);
    kernel.strided(member, team, floorDiv(count, kQuad), [&](const Dim &quad) {
      b.inQuads(
          [&] { b.unrolledLoop(kQuad, kQuad, [&](const Dim &i) { step(quad * kQuad + i); }); });
    });
  }

  void provideReductions(const Index &row, const Dim &member) {
    for (ReduceOp reduce : kernel.fusion.getOps<ReduceOp>()) {
      ElementType element = reduce.getType().getElement();
      Register total(b, emitScalar(b, identityOf(reduce.getFunction(), element)));
      auto add = [&](const Index &index) {
        Value value = kernel.body.valueAt(reduce.getInput(), index, {});
        total.set(emitFunction(b, reduce.getFunction(), element, {total.get(), value}));
      };
      Index index = indexOf(reduce, row);
      Nest nest{shapeOf(reduce.getInput()), {}, reductionAxes(reduce).first};
      if (reduce.getLimits().empty())
        shareOut(nest.innerExtent(), member, [&](const Dim &i) { add(nest.place(index, {}, i)); });
      else
        loopBelowLimits(reduce, index, index, 0, add);
      kernel.body.provide(
          reduce, kernel.combineTeam(reduce.getFunction(), element, total.get(), team, teamStride));
    }
  }

  void loopBelowLimits(ReduceOp reduce, const Index &row, Index index, size_t level,
                       llvm::function_ref<void(const Index &)> step) {
    if (level == reduce.getAxes().size())
      return step(index);
    int64_t axis = reduce.getAxes()[level];
    const Dim &extent = shapeOf(reduce.getInput())[axis];
    Dim end = b.variable(kernel.body.limitAt(reduce, level, row, {}), extent + 1);
    b.loop(0, end, extent, [&](const Dim &position) {
      index[axis] = position;
      loopBelowLimits(reduce, row, index, level + 1, step);
    });
  }

  KernelContext &kernel;
  GpuBuilder &b;
  /// Whether neighbouring threads are of one team.
  bool isWithinRows = false;
  int64_t team = 1, teamStride = 1;
};

} // namespace

std::string emitRows(KernelContext &kernel) { return RowKernel(kernel).emit(); }

} // namespace opweave::gpu
