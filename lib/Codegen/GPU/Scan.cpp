// The skeleton for scan. A team goes along a line a tile at a time: each member totals a run of the
// tile, the team scans those totals, and each member then finishes its run.
#include "LineTeams.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/Functions.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace weave;
using codegen::Pair;

constexpr int64_t kRun = 4;

/// The form of a running total. One of floats is a pair, since errors would pile up along the line.
/// A product also keeps its exponent apart, as a part of it may overflow where no prefix does.
class Totals {
public:
  Totals(Function function, ElementType element)
      : function(function), isProduct(element.isFloat() && function == Function::Mul),
        isSum(element.isFloat() && function == Function::Add) {}

  Record of(const Number &x) const {
    if (!isProduct)
      return isSum ? Record{x, x.like(0.0)} : Record{x};
    auto [mantissa, exponent] = x.decompose();
    return {mantissa, x.like(0.0), exponent};
  }

  Number valueOf(const Record &total) const {
    const Number &x = total[0];
    return isProduct ? x.scaled(total[2].clamp(-x.maxScale(), x.maxScale())) : x;
  }

  Record operator()(const Record &x, const Record &y) const {
    Number plain = x[0].apply(function, y[0]);
    if (!isSum && !isProduct)
      return {plain};
    Pair left{x[0], x[1]}, right{y[0], y[1]}, exact = isSum ? left + right : left * right;
    Number isOrdinary = isSum ? exact.high.isFinite() : exact.high.abs() > 0;
    Record total = select(isOrdinary, {exact.high, exact.low}, {plain, plain.like(0.0)});
    if (isSum)
      return total;
    constexpr double kMaxExponent = 1 << 29;
    Number carries = total[0].abs() > 2, factor = carries.select(plain.like(0.5), 1);
    return {total[0] * factor, total[1] * factor,
            (x[2] + y[2] + carries.to(kInt32)).clamp(-kMaxExponent, kMaxExponent)};
  }

private:
  Function function;
  bool isProduct, isSum;
};

} // namespace

std::string emitScan(KernelContext &kernel, ScanOp op) {
  GpuBuilder &b = kernel.b;
  ElementType element = op.getType().getElement();
  Dim length = op.getType().getShape()[1];
  Totals totals(op.getFunction(), element);
  LineTeams team(kernel, LineTeams::sizeFor(kernel, length));
  int64_t tile = team.size * kRun;

  team.forEachLine(1, [&](const Dim &) {
    Number neutral{&b, codegen::emitScalar(b, identityOf(op.getFunction(), element)), element};
    Record identity = totals.of(neutral);
    RecordRegister carried(identity);
    b.loop(ceilDiv(length, tile), [&](const Dim &step) {
      Dim first = step * tile + team.member * kRun;
      auto ifInside = [&](int64_t i, codegen::KernelBuilder::Body body) {
        b.when({length - 1 - first - i}, [&] {
          Dim position = b.variable(first + i, length);
          body(op.getReverse() ? length - 1 - position : position);
        });
      };
      std::vector<Record> run{identity};
      for (int64_t i = 0; i < kRun; ++i) {
        Register input(b, neutral.value);
        ifInside(i, [&](const Dim &at) { input.set(team.read(op.getInput(), at).value); });
        Record next = totals.of({&b, input.get(), element});
        run.push_back(i == 0 ? next : totals(run.back(), next));
      }
      LineTeams::Totals shared = team.scan(run.back(), identity, totals);
      Record before = team.size == 1 ? carried.get() : totals(carried.get(), shared.before);
      carried.set(totals(carried.get(), shared.all));
      team.ifOwnLine([&] {
        for (int64_t i = 0; i < kRun; ++i)
          ifInside(i, [&](const Dim &at) {
            team.storeResult(totals.valueOf(totals(before, run[i + !op.getExclusive()])), at);
          });
      });
    });
  });
  return fmt::format("scan by {}", team.size);
}

} // namespace opweave::gpu
