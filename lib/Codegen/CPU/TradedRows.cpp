#include "Traded.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Codegen/Numbers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using mlir::Value;
using weave::Function;

/// Independent sums, which hide the latency of each.
constexpr int64_t kChains = 4;
/// With rows and columns of norm 1, a result's rounding error is about 2e-8 at any depth. One of
/// this size is therefore right to about 1e-5.
constexpr double kLeastResult = 0x1p-9;
/// Below this, squares that underflowed could be much of the sum.
constexpr double kLeastSquares = 0x1p-100;

/// An odd number of cache lines, so that rows spread over the cache's sets.
int64_t pitchFor(int64_t steps) {
  constexpr int64_t kLine = kCacheLine / sizeof(float);
  return (ceilDiv(steps, kLine).constant() | 1) * kLine;
}

/// Swaps each even lane with the next.
Value swapNeighbours(CpuBuilder &b, Value vector) {
  std::vector<int64_t> sources = identityOrder(CpuBuilder::laneCount(vector));
  for (int64_t &source : sources)
    source ^= 1;
  return mlir::vector::ShuffleOp::create(b, vector, vector, sources);
}

/// What each lane's product with its neighbour counts for. Each occurs in two lanes.
Value correctionWeights(CpuBuilder &b, int64_t lanes) {
  llvm::SmallVector<float> weights;
  for (int64_t lane = 0; lane < lanes; ++lane)
    weights.push_back(lane % kTradedSteps < 2 ? -0.5F : 0.5F);
  auto type = mlir::VectorType::get({lanes}, b.getF32Type());
  return mlir::arith::ConstantOp::create(
      b, mlir::DenseElementsAttr::get(type, llvm::ArrayRef(weights)));
}

} // namespace

TradedRows::TradedRows(KernelContext &kernel, const Product &problem,
                       const TradedSchedule &schedule)
    : steps(product(problem.taps).constant() * schedule.depthBlock), pitch(pitchFor(steps)),
      kernel(kernel), b(kernel.b), problem(problem), schedule(schedule) {
  int64_t capacity = schedule.tilesPerBlock * schedule.tileRows;
  elements = b.stackArray(b.getF32Type(), capacity * pitch);
  facts = b.stackArray(b.getF32Type(), capacity * FactCount);
}

Value TradedRows::startOf(const Dim &row) const {
  return b.pointer(elements, b.getF32Type(), row * pitch);
}

Value TradedRows::factOf(const Dim &row, Fact fact) const {
  return b.load(facts, kFloat32, row * int64_t{FactCount} + int64_t{fact}, {});
}

Value TradedRows::pack(const Dim &row, const Dim &position, const Dim &firstChannel) {
  int64_t width = schedule.lanes, depth = schedule.depthBlock;
  Value start = startOf(row), zero = b.constant(b.registerType(kFloat32, width), 0);
  int64_t chains = std::clamp<int64_t>(depth / width / 2, 1, kChains);
  std::vector<Register> squares, neighbours;
  for (int64_t i = 0; i < chains; ++i) {
    squares.emplace_back(b, zero);
    neighbours.emplace_back(b, zero);
  }
  b.unrolledLoops(problem.taps, 1, [&](const Index &tap) {
    auto copy = [&](const Dim &first, int64_t count, int64_t chain) {
      Lanes lanes = b.lanes(width, count);
      Dim k = first + lanes.lane;
      Value x = b.splat(
          kernel.body.valueOrZero(problem.inputRead(0, position, tap, firstChannel + k), lanes),
          width);
      b.store(x, start, kFloat32, linearize(tap, problem.taps) * depth + k, lanes);
      if (lanes.mask)
        x = emitFunction(b, Function::Select, kFloat32, {lanes.mask, x, zero});
      squares[chain].set(emitMultiplyAdd(b, x, x, squares[chain].get()));
      neighbours[chain].set(emitMultiplyAdd(b, x, swapNeighbours(b, x), neighbours[chain].get()));
    };
    int64_t span = chains * width;
    b.loop(depth / span, [&](const Dim &round) {
      for (int64_t i = 0; i < chains; ++i)
        copy(round * span + i * width, width, i);
    });
    for (int64_t k = depth / span * span; k < depth; k += width)
      copy(k, std::min(width, depth - k), k % span / width);
  });
  auto total = [&](std::span<const Register> sums) {
    Value sum = sums[0].get();
    for (const Register &next : sums.subspan(1))
      sum = emitFunction(b, Function::Add, kFloat32, {sum, next.get()});
    return sum;
  };
  return scale(row, total(squares), total(neighbours));
}

Value TradedRows::scale(const Dim &row, Value squares, Value neighbours) {
  auto acrossLanes = [&](Value vector) {
    return Number{&b, emitAcrossLanes(b, Function::Add, kFloat32, vector), kFloat32};
  };
  Number sum = acrossLanes(squares);
  // Half the exponent is in [-63, 64] even for 0, Inf and NaN, so both powers are normal.
  Number exponent = ((sum.bits() >> 24) & 127) - 63;
  auto powerOfTwo = [](const Number &n) { return ((n + 127) << 23).bitsAs(kFloat32); };
  Number factor = powerOfTwo(-exponent);
  Number correction =
      acrossLanes(emitFunction(b, Function::Mul, kFloat32,
                               {neighbours, correctionWeights(b, schedule.lanes)})) *
      factor * factor;
  // A sum that carries a large correction rounds coarsely at each step.
  Number floor =
      (correction * correction * static_cast<double>(steps) + 1) * (kLeastResult * kLeastResult);
  for (auto [fact, number] : {std::pair(Factor, powerOfTwo(exponent)),
                              std::pair(Correction, correction), std::pair(Floor, floor)})
    b.store(number.value, facts, kFloat32, row * int64_t{FactCount} + int64_t{fact}, {});

  Value start = startOf(row);
  auto rescale = [&](const Dim &first, int64_t count) {
    Lanes lanes = b.lanes(schedule.lanes, count);
    Value x = b.load(start, kFloat32, first + lanes.lane, lanes);
    b.store(emitFunction(b, Function::Mul, kFloat32, {x, factor.value}), start, kFloat32,
            first + lanes.lane, lanes);
  };
  int64_t span = kChains * schedule.lanes;
  b.loop(steps / span, [&](const Dim &round) {
    for (int64_t k = 0; k < span; k += schedule.lanes)
      rescale(round * span + k, schedule.lanes);
  });
  for (int64_t k = steps / span * span; k < steps; k += schedule.lanes)
    rescale(k, std::min(schedule.lanes, steps - k));
  return ((sum > kLeastSquares) & sum.isFinite()).value;
}

} // namespace opweave::cpu
