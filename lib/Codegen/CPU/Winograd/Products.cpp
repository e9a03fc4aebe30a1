#include "Products.h"

#include "opweave/Codegen/RegisterTile.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu::winograd {
namespace {

using namespace codegen;
using llvm::divideCeilSigned;
using mlir::Value;

/// What memory delivers while one read waits for it.
constexpr int64_t kBytesInFlight = 6 << 10;

} // namespace

Products::Products(const Task &task, const Dim &depthBlock)
    : task(task), b(task.b), tiling(task.tiling), schedule(task.schedule), depthBlock(depthBlock),
      depth(schedule.depthBlock),
      registerTiles(divideCeilSigned(schedule.tilesPerBlock, schedule.tileRows)),
      wordBytes(schedule.weightBytes(tiling)) {
  Dim input = depthBlock * schedule.depthBlock, output = task.band * schedule.bandWidth;
  if (tiling.inputs % schedule.depthBlock != 0)
    depth = b.variable(min(tiling.inputs - input, depth), depth + 1);
  // LLVM mixes two steps, and spills unless there are registers for both.
  int64_t spare = task.kernel.target.vectorRegisters - schedule.tileRows * schedule.tileVectors;
  unroll = spare >= 2 * schedule.tileVectors + 4 ? 2 : 1;

  if (schedule.transformsWeights)
    weights = task.weightsAt(task.weights, tiling.weightsIndex(task.group, output, input, 0, 0));
  else
    weights = task.weightsAt(task.kernel.fusion.getBody()->getArguments().back(),
                             {task.group, 0, input * tiling.wordLength(), output});
  stepSize =
      (schedule.transformsWeights ? schedule.weightsPerPair(tiling) : 1) * schedule.panelWidth();
  panelSize = schedule.depthBlock * stepSize;
  size = schedule.weightsPerPair(tiling) * schedule.depthBlock * schedule.bandWidth;
  headSteps = schedule.tilesPerBlock * schedule.depthBlock / schedule.lanes *
              (tiling.down.points() == 1 ? 1 : tiling.down.points() + tiling.across.points());
  // A quarter of the second-level cache can wait there without harm.
  int64_t most = std::min(size * wordBytes, task.kernel.target.level2Bytes / 4);
  headStride = std::clamp<int64_t>(most / headSteps, 1, kCacheLine);
}

Value Products::wordsPast(Value start, const Dim &words) const {
  return b.pointer(start, b.getIntegerType(8 * wordBytes), words);
}

Lookahead Products::headStart() const {
  return {b, wordsPast(weights, task.firstSlice * (size / schedule.slices)), headStride,
          headStride};
}

// It ends as far ahead as it must always be: a panel is read at once, and then used for a while.
Lookahead Products::lookaheadOver(int64_t steps) const {
  int64_t least = panelSize * wordBytes + kBytesInFlight;
  int64_t start = std::max(headSteps * headStride, kBytesInFlight);
  int64_t stride = divideCeilSigned(size * wordBytes + least - start, steps);
  return {b,
          b.pointer(weights, b.getI8Type(),
                    task.firstSlice * (size / schedule.slices) * wordBytes + start),
          stride, stride};
}

void Products::multiply() const {
  int64_t steps = schedule.panels() * registerTiles * schedule.depthBlock;
  Lookahead ahead = lookaheadOver(schedule.transformsWeights ? steps * tiling.down.points()
                                                             : steps * tiling.points() / unroll);
  int64_t points = schedule.transformsWeights ? 1 : tiling.points();
  int64_t panels = schedule.panelsPerSlice();
  b.loop(task.firstSlice, task.endSlice, schedule.slices, [&](const Dim &slice) {
    b.unrolledLoops(Shape{points, panels}, 1, [&](const Index &index) {
      Dim panel = slice * panels + index[1];
      Value factors =
          wordsPast(weights, ((slice * points + index[0]) * panels + index[1]) * panelSize);
      forRows([&](const Rows &rows) {
        if (!schedule.transformsWeights)
          return multiplyByStored(index[0], panel, factors, rows, ahead);
        for (int64_t pointRow = 0; pointRow < tiling.down.points(); ++pointRow)
          multiplyByTaps(pointRow, panel, factors, rows, ahead);
      });
    });
  });
}

// The last may run past the task's tiles. Nothing reads the products of those rows.
void Products::forRows(llvm::function_ref<void(const Rows &)> body) const {
  int64_t height = schedule.tileRows;
  Dim tall = max(task.tileCount - registerTiles * (height - 1), 0);
  b.loop(registerTiles, [&](const Dim &position) {
    auto emitShort = [&] {
      Dim first = position * (height - 1) + tall;
      b.when({task.tileCount - 1 - first}, [&] { body({first, height - 1}); });
    };
    b.when({tall - 1 - position}, [&] { body({position * height, height}); }, emitShort);
  });
}

void Products::accumulate(Value products, llvm::function_ref<void(SumAt)> forSums,
                          llvm::function_ref<void()> addProducts) const {
  b.when({depthBlock - 1}, [&] {
    forSums([&](const Register &sum, const Dim &offset) {
      sum.set(task.load(products, offset + task.all.lane));
    });
  });
  addProducts();
  forSums([&](const Register &sum, const Dim &offset) {
    task.store(sum.get(), products, offset + task.all.lane);
  });
}

void Products::multiplyByStored(const Dim &point, const Dim &panel, Value factors, const Rows &rows,
                                const Lookahead &ahead) const {
  RegisterTile sums(b, task.vector, rows.count, schedule.tileVectors);
  Value inputs = task.inputsAt(point, rows.first);
  auto step = [&](const Dim &k) {
    sums.addProducts(
        [&](int64_t row) {
          return b.load(inputs, task.element, row * schedule.depthBlock + k, {});
        },
        [&](int64_t vector) {
          return task.load(factors, k * stepSize + vector * schedule.lanes + task.all.lane);
        },
        [&](KernelBuilder &, Value x, Value y, Value sum) { return task.multiplyAdd(x, y, sum); });
  };
  auto forSums = [&](SumAt action) {
    sums.forEach([&](int64_t row, int64_t vector) {
      action(sums.at(row, vector), row * schedule.bandWidth + vector * schedule.lanes);
    });
  };
  Value products =
      b.pointer(task.productsAt(point, rows.first), task.scalar, panel * schedule.panelWidth());
  accumulate(products, forSums, [&] {
    // A step past the last channel meets zeros in both factors.
    b.loop(0, ceilDiv(depth, unroll), schedule.depthBlock / unroll, [&](const Dim &round) {
      ahead.advance();
      for (int64_t i = 0; i < unroll; ++i)
        step(round * unroll + i);
    });
  });
}

/// The weights of one input channel at a row of points. LLVM drops what the other rows need.
Values Products::weightsAlong(int64_t pointRow, Value taps) const {
  int64_t count = schedule.lanes * tiling.wordLength();
  Lanes all = b.lanes(count, count);
  Values combined;
  for (int64_t x = 0; x < tiling.across.taps; ++x) {
    Values column;
    for (int64_t y = 0; y < tiling.down.taps; ++y)
      column.push_back(task.asWords(
          b.load(taps, tiling.weightsElement, (y * tiling.across.taps + x) * count + all.lane, all),
          tiling.weightsElement));
    combined.push_back(transformTaps(b, tiling.down, column)[pointRow]);
  }
  return transformTaps(b, tiling.across, combined);
}

/// The last point along an axis serves only the last output, which a tile at the edge may lack.
/// That is known where the registers hold whole rows of tiles, or a whole image.
bool Products::isNeeded(int64_t tile, int64_t pointRow, int64_t pointColumn) const {
  Dim width = tiling.across.tiles(), image = tiling.down.tiles() * width;
  auto isMultiple = [](const Dim &size, const Dim &unit) { return mod(size, unit) == 0; };
  if (!image.isConstant() || !isMultiple(product(tiling.grid()), schedule.tilesPerBlock) ||
      !isMultiple(schedule.tilesPerBlock, schedule.tileRows) ||
      !isMultiple(schedule.tileRows, width))
    return true;
  auto isSpare = [](const Axis &axis, const Dim &position, int64_t point) {
    return point != 0 && point == axis.points() - 1 &&
           axis.outputsFrom(axis.startOf(position)) != axis.outputs;
  };
  return !isSpare(tiling.across, mod(tile, width), pointColumn) &&
         !(image == schedule.tileRows && isSpare(tiling.down, floorDiv(tile, width), pointRow));
}

void Products::multiplyByTaps(int64_t pointRow, const Dim &panel, Value taps, const Rows &rows,
                              const Lookahead &ahead) const {
  int64_t points = tiling.across.points();
  RegisterTile sums(b, task.vector, points, rows.count);
  Value inputs = task.inputsAt(pointRow * points, rows.first);
  auto forSums = [&](SumAt action) {
    sums.forEach([&](int64_t point, int64_t row) {
      if (isNeeded(row, pointRow, point))
        action(sums.at(point, row), point * task.slots.productsPitch + row * schedule.bandWidth);
    });
  };
  Value products = b.pointer(task.productsAt(pointRow * points, rows.first), task.scalar,
                             panel * schedule.lanes);
  accumulate(products, forSums, [&] {
    b.loop(0, depth, schedule.depthBlock, [&](const Dim &k) {
      ahead.advance();
      Values factors = weightsAlong(pointRow, wordsPast(taps, k * stepSize));
      sums.forEach([&](int64_t point, int64_t row) {
        Dim offset = point * task.slots.inputsPitch + row * schedule.depthBlock + k;
        const Register &sum = sums.at(point, row);
        sum.set(
            task.multiplyAdd(b.load(inputs, task.element, offset, {}), factors[point], sum.get()));
      });
    });
  });
}

} // namespace opweave::cpu::winograd
