// The skeleton for a map whose largest input lies in memory in another order than its result.
//
// Its loops run over the result's digits. A run is a range of digits that is contiguous in memory.
// A task covers a block of the input's innermost run and a block of the result's, and each step is
// - a square of vectors, which is computed along the one, turned, and stored along the other, or
// - where both start with the same digits, just the vectors of those shared digits.
#include "Digits.h"
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <bit>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

/// A square repeats the body for each of its rows.
constexpr size_t kMaxOpsInSquare = 32;
constexpr int64_t kMinLanes = 4;
/// Longer shared runs use whole cache lines in any order.
constexpr int64_t kMaxSharedRun = 64;
constexpr int64_t kTaskElements = 4096;
/// Each row of a task is a stream of loads. Many more defeat the caches' ways and prefetchers.
constexpr int64_t kRowsPerTask = 16;
constexpr int64_t kPageBytes = 4096, kPrefetchBytes = 256;
/// A result of this size leaves the caches before it is read.
constexpr int64_t kStreamedBytes = 32 << 20;

class Transposer : NestPlanner {
public:
  explicit Transposer(KernelContext &kernel)
      : NestPlanner(kernel.fusion), kernel(kernel), b(kernel.b), digits(*this),
        probe(probes.next(digits.extents())), shared{digits.extents()}, reading(shared),
        writing(shared), lanes(kernel.target.lanesOf(kFloat32)) {
    for (int64_t digit = 0; digit < std::ssize(probe); ++digit)
      if (probe[digit] != 0)
        unused.push_back(digit);
  }

  bool plan() {
    Index index = digits.resultIndex(probe);
    input = largestInputRead(root, index, probes).value_or(Read());
    if (!input.value)
      return false;
    inputOffset = typeOf(input.value).getOffset(input.index);
    resultOffset = result.getOffset(index);
    std::optional<int64_t> readFirst = digitOfStride(inputOffset, 1),
                           writtenFirst = digitOfStride(resultOffset, 1);
    if (!readFirst || !writtenFirst || !(readFirst == writtenFirst ? planShared() : planSquares()))
      return false;
    // Loads stall where stores do not, so the tasks follow the input.
    std::ranges::sort(unused, {}, [&](int64_t digit) {
      return std::pair(-estimate(inputOffset.strideAlong(probe[digit]).value_or(0)), digit);
    });
    return true;
  }

  void emit() {
    auto [readSteps, writeSteps] = stepsPerTask();
    Nest outer{digits.extents(), unused};
    Shape grid = outer.outerExtents();
    grid.push_back(ceilDiv(writing.innerExtent(), step() * writeSteps));
    grid.push_back(ceilDiv(reading.innerExtent(), step() * readSteps));
    kernel.forEachTask(grid, [&](const Index &task) {
      auto emitTask = [&](bool isStreamed) {
        streams = isStreamed;
        overBlock(reading, task.back(), readSteps, [&](const Span &read) {
          overBlock(writing, task.end()[-2], writeSteps, [&](const Span &write) {
            emitStep(outer.place(Index(probe.size()), task, 0), read, write);
          });
        });
      };
      Dim misalignment = canStream() ? b.offsetInLine(kernel.body.resultBuffer()) : 1;
      b.when({0 - misalignment}, [&] { emitTask(true); }, [&] { emitTask(false); });
    });
  }

private:
  /// A vector of a run, or one element.
  struct Span {
    Dim position;
    Lanes lanes;

    Dim at(int64_t lane) const { return position - lanes.lane + lane; }
  };

  bool isSquare() const { return shared.merged.empty(); }
  /// Along both runs.
  int64_t step() const { return isSquare() ? lanes : 1; }
  ElementType inputElement() const { return typeOf(input.value).getElement(); }

  std::optional<int64_t> digitOfStride(const Dim &offset, const Dim &stride) const {
    for (int64_t digit : unused)
      if (offset.strideAlong(probe[digit]) == stride)
        return digit;
    return std::nullopt;
  }

  bool stepsEvenly(const Nest &run) {
    Dim position = probes.next(run.innerExtent());
    Walk walk = walkAlong(root, digits.resultIndex(run.place(probe, {}, position)), position);
    return walk.isLinear && !walk.hasEdges;
  }

  /// Extends `run` with the digits that follow it at `offset`, while `accepts` the longer run.
  void grow(Nest &run, const Dim &offset, llvm::function_ref<bool(const Nest &)> accepts) {
    Dim unit = &run == &shared ? 1 : shared.innerExtent();
    while (std::optional<int64_t> digit = digitOfStride(offset, unit * run.innerExtent())) {
      Nest longer = run;
      longer.merged.insert(longer.merged.begin(), *digit);
      if (!run.merged.empty() && !accepts(longer))
        return;
      run = longer;
      std::erase(unused, *digit);
    }
  }

  bool planShared() {
    auto isEven = [&](const Nest &run) { return stepsEvenly(run); };
    grow(shared, resultOffset, isEven);
    grow(writing, resultOffset, isEven);
    grow(reading, inputOffset, isEven);
    int64_t extent = estimate(shared.innerExtent());
    fitLanes(shared);
    return extent >= kMinLanes &&
           (digits.splitsAnAxis() || (extent <= kMaxSharedRun && !reading.merged.empty()));
  }

  bool planSquares() {
    grow(reading, inputOffset, [](const Nest &) { return false; });
    // A square's rows are computed one by one, so they may lie anywhere in the inputs.
    grow(writing, resultOffset, [&](const Nest &) {
      return writing.innerExtent().isConstant() && writing.innerExtent().constant() < lanes;
    });
    grow(reading, inputOffset, [&](const Nest &run) { return stepsEvenly(run); });
    grow(writing, resultOffset, [&](const Nest &run) { return stepsEvenly(run); });
    fitLanes(reading);
    fitLanes(writing);
    return estimate(reading.innerExtent()) >= kMinLanes &&
           kernel.fusion.getBody()->getOperations().size() <= kMaxOpsInSquare;
  }

  void fitLanes(const Nest &run) {
    if (Dim extent = run.innerExtent(); extent.isConstant() && extent.constant() < lanes)
      lanes = std::max<int64_t>(std::bit_ceil<uint32_t>(extent.constant()), kMinLanes);
  }

  /// Along the input's run, and along the result's.
  std::pair<int64_t, int64_t> stepsPerTask() const {
    int64_t readRun = std::max<int64_t>(estimate(reading.innerExtent()), 1);
    int64_t area = ceilDiv(kTaskElements, estimate(shared.innerExtent())).constant();
    int64_t rows = kRowsPerTask;
    // Rows on pages of their own are prefetched well, and memory takes pairs of lines faster.
    if (isSquare() && result.getElement().bytes >= 4 &&
        readRun * inputElement().bytes >= kPageBytes)
      rows *= 2;
    // Short rows are one stream together.
    if (readRun <= 2 * step())
      rows = std::max(rows, area / readRun);
    return {ceilDiv(area, rows * step()).constant(), ceilDiv(rows, step()).constant()};
  }

  /// Whether the stores fill whole cache lines, two at most to a line, of a large result.
  bool canStream() const {
    const Nest &stored = isSquare() ? writing : shared;
    auto isAligned = [&](int64_t digit) {
      return llvm::is_contained(stored.merged, digit) || probe[digit] == 0 ||
             mod(resultOffset.strideAlong(probe[digit]).value_or(1), lanes) == 0;
    };
    return estimate(result.getByteCount()) >= kStreamedBytes &&
           2 * lanes * result.getElement().bytes >= kCacheLine && !result.getElement().isBool() &&
           mod(stored.innerExtent(), lanes) == 0 &&
           llvm::all_of(identityOrder(std::ssize(probe)), isAligned);
  }

  void overBlock(const Nest &run, const Dim &block, int64_t steps,
                 llvm::function_ref<void(const Span &)> body) {
    Dim first = block * steps;
    b.vectorLoop(run.innerExtent(), step(), first,
                 min(first + steps, ceilDiv(run.innerExtent(), step())),
                 [&](const Dim &position, const Lanes &some) { body({position, some}); });
  }

  void emitStep(const Index &outer, const Span &read, const Span &write) {
    auto at = [&](const Dim &readAt, const Dim &writeAt) {
      return writing.place(reading.place(outer, {}, readAt), {}, writeAt);
    };
    auto emitPart = [&](bool isGuarded) {
      guards = isGuarded;
      if (isSquare())
        return emitSquare(at, read, write);
      b.vectorLoop(shared.innerExtent(), lanes, 0, ceilDiv(shared.innerExtent(), lanes),
                   [&](const Dim &position, const Lanes &some) {
                     Index index = shared.place(at(read.position, write.position), {}, position);
                     store(compute(index, some), index, some);
                     prefetchInput(shared.place(index, {}, position - some.lane));
                   });
    };
    // If the step's last corner is inside the result, all of it is.
    Index corner =
        isSquare() ? at(reading.innerExtent() - 1, writing.innerExtent() - 1)
                   : shared.place(at(read.position, write.position), {}, shared.innerExtent() - 1);
    b.when(digits.bounds(corner), [&] { emitPart(false); }, [&] { emitPart(true); });
  }

  void emitSquare(llvm::function_ref<Index(const Dim &, const Dim &)> at, const Span &read,
                  const Span &write) {
    std::vector<Value> square;
    for (int64_t i = 0; i < lanes; ++i) {
      // Past the end, the last row stands in. Its lanes are never stored.
      Dim row = write.at(i), extent = writing.innerExtent();
      if (write.lanes.mask)
        row = isNonNegative(row - extent) ? extent - 1 : b.variable(min(row, extent - 1), extent);
      square.push_back(compute(at(read.position, row), read.lanes));
      prefetchInput(at(read.at(0), row));
    }
    turn(square);
    for (int64_t i = 0; i < lanes; ++i)
      b.when({read.lanes.mask ? reading.innerExtent() - 1 - read.at(i) : 0},
             [&] { store(square[i], at(read.at(i), write.position), write.lanes); });
  }

  /// Within 16 bytes, an interleave is one instruction on every CPU, and a swap of narrow blocks is
  /// several.
  void turn(std::vector<Value> &square) {
    if (lanes * result.getElement().bytes > 16)
      return emitTransposition(b, square);
    std::array<std::vector<int64_t>, 2> halves;
    for (int64_t lane = 0; lane < lanes; ++lane)
      llvm::append_values(halves[2 * lane / lanes], lane, lanes + lane);
    for (int64_t round = 1; round < lanes; round *= 2) {
      std::vector<Value> rows = square;
      for (int64_t i = 0; i < lanes; ++i)
        square[i] =
            mlir::vector::ShuffleOp::create(b, rows[i / 2], rows[(lanes + i) / 2], halves[i % 2]);
    }
  }

  /// It uses the strides alone, as the rest of the offset may depend on data.
  void prefetchInput(const Index &index) {
    Dim offset = kPrefetchBytes / inputElement().bytes;
    for (auto [variable, digit] : llvm::zip(probe, index))
      if (variable != 0)
        offset = offset + inputOffset.strideAlong(variable).value_or(0) * digit;
    mlir::Type type = b.getIntegerType(8 * inputElement().bytes);
    b.prefetch(b.pointer(kernel.body.bufferOf(input.value), type, offset), Cache::Level1);
  }

  /// Takes from `some` the lanes that are past the result's end, and returns the conditions that
  /// are the same in all lanes.
  std::vector<Dim> restrictToResult(const Index &index, Lanes &some) {
    std::vector<Dim> uniform;
    for (const Dim &condition : guards ? digits.bounds(index) : std::vector<Dim>()) {
      if (!b.varies(condition)) {
        uniform.push_back(condition);
        continue;
      }
      Value holds = b.holds(std::array{condition}, some);
      some.mask = some.mask ? emitFunction(b, Function::And, kBool, {some.mask, holds}) : holds;
    }
    return uniform;
  }

  Value compute(const Index &index, Lanes some) {
    auto value = [&] {
      return b.splat(kernel.body.valueAt(root, digits.resultIndex(index), some), lanes);
    };
    if (!guards)
      return value();
    Value isNeeded = b.holds(restrictToResult(index, some));
    if (some.mask)
      isNeeded = emitFunction(b, Function::And, kBool,
                              {isNeeded, emitAcrossLanes(b, Function::Or, kBool, some.mask)});
    mlir::Type type = b.registerType(result.getElement(), lanes);
    return b.choose(isNeeded, type, value, [&] { return b.constant(type, 0); });
  }

  void store(Value value, const Index &index, Lanes some) {
    Dim offset = result.getOffset(digits.resultIndex(index));
    b.when(restrictToResult(index, some), [&] {
      if (streams && !some.mask)
        b.stream(value, kernel.body.resultBuffer(), offset - some.lane);
      else
        b.store(value, kernel.body.resultBuffer(), result.getElement(), offset, some);
    });
  }

  KernelContext &kernel;
  CpuBuilder &b;
  Digits digits;
  Index probe;
  /// Of the largest input.
  Read input;
  /// Both at `probe`.
  Dim inputOffset, resultOffset;
  /// The runs, and the digits that are in none.
  Nest shared, reading, writing;
  Axes unused;
  int64_t lanes;
  /// Of the code that is being emitted.
  bool streams = false, guards = false;
};

} // namespace

bool emitTranspose(KernelContext &kernel) {
  Transposer transposer(kernel);
  if (!transposer.plan())
    return false;
  transposer.emit();
  return true;
}

} // namespace opweave::cpu
