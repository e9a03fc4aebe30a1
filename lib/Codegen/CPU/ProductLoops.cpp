//   for each block of depth
//     for each tile of the block of rows
//       for each tap and k: tile += a scalar of each row's input * the panel's vectors
//       keep the partial sums or, after the last block, finish the tile through the epilogue
//
// A row whose tap falls into the padding points at its fill. While a block of weights is in use,
// the next is prefetched, a share with each tile.
#include "ProductLoops.h"

#include "Dots.h"
#include "KeepAlive.h"
#include "Prefetch.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Support/Error.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kUnroll = 4;
/// With this few steps in all, the loop over taps is unrolled as well.
constexpr int64_t kMaxUnrolledSteps = 27;

} // namespace

ProductLoops::ProductLoops(KernelContext &kernel, mlir::Operation *contraction,
                           ProductSchedule chosen)
    : problem(contraction), schedule(std::move(chosen)),
      panelCount(ceilDiv(problem.columns, schedule.panelWidth())), kernel(kernel), b(kernel.b),
      inputScalar(b.registerType(problem.inputElement)),
      weightsScalar(b.registerType(problem.weightsElement)), weights(problem.op->getOperand(1)),
      depthBlocks(
          problem.depth == schedule.depthBlock ? 1 : ceilDiv(problem.depth, schedule.depthBlock)),
      blockSteps(product(problem.taps) * schedule.depthBlock),
      isPadded(llvm::isa<ConvOp>(contraction) && llvm::cast<ConvOp>(contraction).isPadded()),
      fill(static_cast<char>(isPadded ? llvm::cast<ConvOp>(contraction).getFill() : 0)) {
  if (depthBlocks != 1)
    partialSums =
        b.stackArray(b.registerType(problem.element), schedule.tilesPerBlock * tileSize());
}

std::string ProductLoops::describe() const {
  std::optional<CodedWeights> coded = CodedWeights::of(problem.op);
  std::string factors = coded                ? coded->describe() + " "
                        : widens(problem.op) ? fmt::format("{} ", problem.weightsElement.name)
                                             : "";
  return fmt::format("{} {}{}x{}", problem.op->getName().stripDialect().str(), factors,
                     schedule.tileRows, schedule.panelWidth());
}

Dim ProductLoops::tallTilesIn(const Dim &rows) const {
  return max(rows - tilesIn(rows) * (schedule.tileRows - 1), 0);
}

Dim ProductLoops::startOf(const Dim &tile, const Dim &rows) const {
  return tile * (schedule.tileRows - 1) + min(tile, tallTilesIn(rows));
}

void ProductLoops::emitPanel(const Dim &batchIndex, const Dim &panelIndex, const Block &rows,
                             Finish finishElement) {
  batch = batchIndex;
  panel = panelIndex;
  block = rows;
  finish = finishElement;
  b.loop(depthBlocks, [&](const Dim &index) {
    depthBlock = index;
    blockWeights = fetchWeights();
    int64_t height = schedule.tileRows;
    Dim tallTiles = tallTilesIn(block.count);
    auto emitTiles = [&] {
      b.loop(block.firstTile, block.endTile, tilesIn(block.count), [&](const Dim &tile) {
        auto emitShort = [&] { emitTile(tile, tile * (height - 1) + tallTiles, height - 1); };
        b.when({tallTiles - 1 - tile}, [&] { emitTile(tile, tile * height, height); }, emitShort);
      });
    };
    if (rows.count.isConstant() || !llvm::isa<MatmulOp>(problem.op))
      return emitTiles();
    // An open number of rows is often 1, as in decoding, and then all the time goes to the weights.
    b.when({rows.count - 2}, emitTiles, [&] {
      block = {rows.first, 1, 0, 1};
      emitTile(0, 0, 1);
      block = rows;
    });
  });
}

Value ProductLoops::fetchWeights() {
  Index first =
      problem.weightsIndex(batch, panel * schedule.panelWidth(), Index(problem.taps.size()),
                           depthBlock * schedule.depthBlock * problem.wordLength);
  return b.pointer(kernel.body.bufferOf(weights), weightsScalar, typeOf(weights).getOffset(first));
}

void ProductLoops::emitTile(const Dim &tile, const Dim &firstRow, int64_t height) {
  // Where there are fewer rows than the tiles hold, the last is repeated.
  bool mayOverrun =
      height < schedule.tileRows && !isNonNegative(block.count - tilesIn(block.count) * height);
  Dim first =
      b.variable(block.first + firstRow, mayOverrun ? problem.rows : problem.rows - height + 1);
  Dim last = block.first + block.count - 1;
  std::vector<Row> rows;
  for (int64_t i = 0; i < height; ++i)
    rows.push_back(
        startRow(mayOverrun ? b.variable(min(first + i, last), problem.rows) : first + i));
  RegisterTile sums(b, b.registerType(problem.element, schedule.lanes), height,
                    schedule.tileVectors);
  if (problem.op == kernel.fusion.getContraction())
    b.when({depthBlock + 1 - depthBlocks}, [&] {
      for (const Row &row : rows)
        prefetchEpilogue(kernel, problem, batch, row.position, panel * schedule.panelWidth(),
                         schedule.panelWidth());
    });
  accumulate(rows, sums, tile - block.firstTile);

  Lanes all = b.lanes(schedule.lanes, schedule.lanes);
  auto offsetOf = [&](int64_t row, int64_t vector) {
    return (tile - block.firstTile) * tileSize() + row * schedule.panelWidth() +
           vector * schedule.lanes + all.lane;
  };
  b.when({depthBlock - 1}, [&] {
    sums.forEach([&](int64_t row, int64_t vector) {
      Value earlier = b.load(partialSums, problem.element, offsetOf(row, vector), all);
      const Register &sum = sums.at(row, vector);
      sum.set(emitFunction(b, Function::Add, problem.element, {earlier, sum.get()}));
    });
  });
  b.when(
      {depthBlock + 1 - depthBlocks}, [&] { finishTile(rows, sums); },
      [&] {
        sums.forEach([&](int64_t row, int64_t vector) {
          b.store(sums.at(row, vector).get(), partialSums, problem.element, offsetOf(row, vector),
                  all);
        });
      });
}

/// Computes, outside the loops, all that does not depend on `tap` and `k`.
ProductLoops::Row ProductLoops::startRow(const Dim &position) {
  Index moving = tap;
  moving.push_back(k);
  Read read = problem.inputRead(batch, position, tap, k);
  auto [buffer, offset] = kernel.body.addressOf(read.value, read.index);
  Row row{position, nullptr, offset.partUsing(moving)};
  row.base = b.pointer(buffer, inputScalar, offset - row.offset);
  Dim previous, previousValue;
  for (const Dim &condition : read.conditions) {
    Dim fixed = condition - condition.partUsing(moving);
    // An axis's two bounds share one value, so that they become one comparison.
    bool isUpperBound = !row.conditions.empty() && (fixed + previous).isConstant();
    previousValue = isUpperBound ? fixed + previous - previousValue : b.opaque(fixed);
    previous = fixed;
    row.conditions.push_back(condition - fixed + previousValue);
  }
  return row;
}

Dim ProductLoops::atTap(Dim dim, const Index &position) const {
  for (auto [variable, value] : llvm::zip(tap, position))
    dim = dim.substitute(variable, value);
  return dim;
}

void ProductLoops::accumulate(const std::vector<Row> &rows, const RegisterTile &sums,
                              const Dim &tileInBlock) {
  Dim firstK = depthBlock * schedule.depthBlock;
  bool isEven = depthBlocks == 1 || mod(problem.depth, schedule.depthBlock) == 0;
  Dim depth = isEven ? schedule.depthBlock
                     : b.variable(min(schedule.depthBlock, problem.depth - firstK),
                                  schedule.depthBlock + 1);
  Dim rounds = floorDiv(depth, kUnroll);
  int64_t unrolledTaps = depth.isConstant() && !isPadded ? kMaxUnrolledSteps / depth.constant() : 0;
  int64_t stepLength = schedule.panelWidth() * problem.wordLength;
  std::optional<Lookahead> ahead;
  if (streamsWeights && unrolledTaps == 0 && schedule.panelsPerTask == 1) {
    int64_t stepBytes = stepLength * problem.weightsElement.bytes;
    Dim share = b.opaque(ceilDiv(kUnroll * stepBytes, block.endTile - block.firstTile));
    Dim start = blockSteps * stepBytes + tileInBlock * share * floorDiv(blockSteps, kUnroll);
    Dim tiles = block.count == 1 ? 1 : tilesIn(problem.rows);
    ahead.emplace(b, b.pointer(blockWeights, b.getI8Type(), start), share,
                  kUnroll * stepBytes / fewestTiles(tiles, schedule.tilesPerBlock),
                  tiles.isConstant() ? 0 : kUnroll * stepBytes);
  }

  auto addTap = [&](const Index &position) {
    std::vector<Input> inputs;
    inputs.reserve(rows.size());
    for (const Row &row : rows)
      inputs.push_back(inputAt(row, position));
    Value tapWeights =
        b.pointer(blockWeights, weightsScalar,
                  linearize(position, problem.taps) * schedule.depthBlock * stepLength);
    auto step = [&](const Dim &i) {
      addProducts(inputs, firstK + i, b.pointer(tapWeights, weightsScalar, i * stepLength), sums);
      // In long straight code, LLVM would start later steps early, and spill.
      if (unrolledTaps > 0)
        sums.forEach([&](int64_t row, int64_t v) { keepAlive(b, sums.at(row, v).get()); });
    };
    if (unrolledTaps > 0)
      return b.unrolledLoop(depth, kMaxUnrolledSteps, step);
    b.loop(0, rounds, floorDiv(schedule.depthBlock, kUnroll), [&](const Dim &round) {
      if (ahead)
        ahead->advance();
      for (int64_t i = 0; i < kUnroll; ++i)
        step(round * kUnroll + i);
    });
    if (mod(problem.depth, kUnroll) != 0 || mod(schedule.depthBlock, kUnroll) != 0)
      b.loop(rounds * kUnroll, depth, schedule.depthBlock, step);
  };
  if (!isPadded)
    return b.unrolledLoops(problem.taps, std::max<int64_t>(unrolledTaps, 1), addTap);
  b.loop(problem.taps[0], [&](const Dim &outerTap) {
    b.when(fill ? std::vector<Dim>() : anyRowInside(rows, outerTap), [&] {
      b.unrolledLoops(std::span(problem.taps).subspan(1), 1, [&](Index position) {
        position.insert(position.begin(), outerTap);
        addTap(position);
      });
    });
  });
}

void ProductLoops::addProducts(const std::vector<Input> &inputs, const Dim &word, Value stepWeights,
                               const RegisterTile &sums) {
  int64_t length = problem.wordLength, count = schedule.lanes * length;
  Lanes inWord = length > 1 ? b.lanes(length, length) : Lanes(), all = b.lanes(count, count);
  auto inputOf = [&](int64_t row) {
    Value x = b.load(inputs[row].base, problem.inputElement,
                     inputs[row].offset.substitute(k, word * length + inWord.lane), inWord);
    return length > 1 ? asWord(b, b.splat(x, length)) : x;
  };
  auto weightsOf = [&](int64_t vector) {
    Value stored = b.load(stepWeights, problem.weightsElement, vector * count + all.lane, all);
    return emitCast(b, stored, problem.weightsElement, problem.inputElement);
  };
  if (length == 1)
    return sums.addProducts(inputOf, weightsOf);
  sums.addProducts(inputOf, weightsOf, [&](KernelBuilder &, Value x, Value y, Value sum) {
    return emitDot(b, kernel.target, problem.inputElement, x, y, sum);
  });
}

/// Conditions that fail if all rows have `outerTap` in the padding, as at an image's top edge.
std::vector<Dim> ProductLoops::anyRowInside(const std::vector<Row> &rows, const Dim &outerTap) {
  std::vector<Dim> conditions;
  for (int64_t direction : {1, -1}) {
    std::optional<Dim> best;
    for (const Row &row : rows) {
      auto found = llvm::find_if(row.conditions, [&](const Dim &condition) {
        return condition.strideAlong(tap[0]).value_or(0).constant() * direction > 0;
      });
      if (found == row.conditions.end()) {
        best.reset();
        break;
      }
      Dim fixed = found->substitute(tap[0], 0);
      best = best ? max(best->substitute(tap[0], 0), fixed) + (*found - fixed) : *found;
    }
    if (best)
      conditions.push_back(best->substitute(tap[0], outerTap));
  }
  return conditions;
}

ProductLoops::Input ProductLoops::inputAt(const Row &row, const Index &position) {
  Dim offset = atTap(row.offset, position);
  if (row.conditions.empty())
    return {row.base, offset};
  Dim alongDepth = offset.partUsing({&k, 1});
  Interval reach = boundsOf(alongDepth);
  if (reach.high == Interval::kInfinity || reach.low == -Interval::kInfinity)
    fail("internal error: the channels of a padded convolution lie at an open distance");
  Value padding =
      b.pointer(b.filled((reach.high - reach.low + 1) * problem.inputElement.bytes, fill),
                inputScalar, -reach.low);
  std::vector<Dim> conditions;
  for (const Dim &condition : row.conditions)
    conditions.push_back(atTap(condition, position));
  return {b.selectPointer(b.holds(conditions),
                          b.pointer(row.base, inputScalar, offset - alongDepth), padding),
          alongDepth};
}

void ProductLoops::finishTile(const std::vector<Row> &rows, const RegisterTile &sums) {
  auto finishColumns = [&](const Dim &first, const Dim &count) {
    for (int64_t i = 0; i < schedule.tileVectors; ++i) {
      Dim left = count - i * schedule.lanes;
      b.when({left - 1}, [&] {
        // One column need not lie along the lanes in memory, and a masked scatter is slow.
        Lanes lanes = left == 1 ? Lanes() : b.lanes(schedule.lanes, left);
        for (int64_t row = 0; row < std::ssize(rows); ++row) {
          Value sum = sums.at(row, i).get();
          kernel.body.provide(problem.op->getResult(0),
                              left == 1 ? mlir::vector::ExtractOp::create(b, sum, 0) : sum);
          Dim column = first + i * schedule.lanes + lanes.lane;
          finish(problem.resultIndex(batch, rows[row].position, column), lanes);
        }
      });
    }
  };
  int64_t width = schedule.panelWidth();
  Dim wholePanels = floorDiv(problem.columns, width);
  b.when(
      {wholePanels - 1 - panel},
      [&] { finishColumns(b.variable(panel, wholePanels) * width, width); },
      [&] { finishColumns(wholePanels * width, problem.columns - wholePanels * width); });
}

} // namespace opweave::cpu
