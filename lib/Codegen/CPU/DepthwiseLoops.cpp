#include "DepthwiseLoops.h"

#include <map>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kMaxUnrolledRows = 3, kMaxUnrolledColumns = 11;
constexpr int64_t kMaxPixels = 14, kPixelsOfOpenWidth = 8;
/// With no more taps, the processor overlaps one tile with the next.
constexpr int64_t kTapsThatOverlap = 9;

/// How many neighbouring pixels are computed together.
int64_t pixelsPerTile(ConvOp conv, const Target &target) {
  const Dim &width = conv.getType().getShape().back();
  // A row of taps and an input stay in registers beside the sums.
  int64_t taps = shapeOf(conv.getWeights()).back().constant();
  int64_t most = std::clamp<int64_t>(target.vectorRegisters - taps - 2, 4, kMaxPixels);
  if (!width.isConstant())
    return std::min(most, kPixelsOfOpenWidth);
  return ceilDiv(width, ceilDiv(width, most)).constant();
}

} // namespace

DepthwiseLoops::DepthwiseLoops(KernelContext &kernel, bool claimsNextLine)
    : conv(kernel.fusion.getContraction()), shape(conv.getType().getShape()),
      inputShape(shapeOf(conv.getInput())), element(conv.getType().getElement()),
      pixels(pixelsPerTile(conv, kernel.target)), width(kernel.target.lanesOf(element)),
      tilesPerLine(ceilDiv(shape.back(), pixels)), kernel(kernel), b(kernel.b),
      taps(std::span(shapeOf(conv.getWeights())).subspan(3)), claimsNextLine(claimsNextLine) {
  for (ReduceOp reduce : kernel.fusion.getOps<ReduceOp>())
    lineSum = reduce;
  // Few pixels with many taps would wait on their own sums.
  const Target &target = kernel.target;
  if (pixels <= target.fmaPipes * target.fmaLatency &&
      product(taps).constant() > kTapsThatOverlap &&
      2 * pixels + taps.back().constant() + 2 <= target.vectorRegisters)
    turns = 2;
}

Index DepthwiseLoops::Tile::at(int64_t pixel) const {
  Index index = first;
  index.back() = index.back() + pixel;
  return index;
}

// Tiles at the edges get code of their own, so that the others need not test pixels for padding.
void DepthwiseLoops::emitTiles(Index index, const Dim &firstVector, const Dim &endVector) {
  Dim tile = index.back(), tiles = tilesPerLine;
  auto emitAt = [&](const Dim &pixel, const Dim &firstOwnPixel, bool isInside = false) {
    index.back() = pixel;
    b.vectorLoop(shape[1], width, firstVector, endVector,
                 [&](const Dim &channel, const Lanes &lanes) {
                   index[1] = channel;
                   emitTile({index, firstOwnPixel, isInside}, lanes);
                 });
  };
  if (!tiles.isConstant()) {
    Dim pixel = tile * pixels, last = pixel + pixels - 1;
    return b.when(
        {columnUnder(pixel, 0), inputShape.back() - 1 - columnUnder(last, taps.back() - 1),
         shape.back() - 1 - last},
        [&] { emitAt(pixel, pixel, /*isInside=*/true); }, [&] { emitAt(pixel, pixel); });
  }
  // The last tile moves back to end at the edge, and skips the pixels before its own.
  auto emitLast = [&] { emitAt(shape.back() - pixels, (tiles - 1) * pixels); };
  auto emitMiddle = [&] {
    Dim pixel = (b.variable(tile - 1, tiles - 2) + 1) * pixels;
    emitAt(pixel, pixel);
  };
  b.when({tile + 1 - tiles}, emitLast, [&] {
    b.when({tiles.constant() > 2 ? tile - 1 : -1}, emitMiddle, [&] { emitAt(0, 0); });
  });
}

Dim DepthwiseLoops::columnUnder(const Dim &pixel, const Dim &tap) {
  return pixel * conv.getStrides().back() + tap * conv.getDilations().back() -
         conv.getBefore().back();
}

void DepthwiseLoops::emitTile(const Tile &tile, const Lanes &lanes) {
  RegisterTile sums(b, b.registerType(element, width), pixels, turns);
  b.unrolledLoops(taps.first(taps.size() - 1), kMaxUnrolledRows,
                  [&](const Index &rowTap) { addRow(tile, rowTap, lanes, sums); });
  finishTile(tile, lanes, sums);
}

/// Adds one row of taps, unless it lies in the padding.
void DepthwiseLoops::addRow(const Tile &tile, const Index &rowTap, const Lanes &lanes,
                            const RegisterTile &sums) {
  const Dim &channel = tile.first[1];
  auto tapAt = [&](const Dim &column) {
    Index tap = rowTap;
    tap.push_back(column);
    return tap;
  };
  auto inside = [&](const Read &read, size_t axis) {
    return std::array{read.index[axis], inputShape[axis] - 1 - read.index[axis]};
  };
  std::vector<Dim> rowExists;
  for (size_t i = 0; i < rowTap.size(); ++i)
    llvm::append_range(rowExists, inside(conv.getInputRead(tile.first, channel, tapAt(0)), 2 + i));

  auto weightAt = [&](const Dim &column) {
    Index index{channel, 0, 0};
    llvm::append_range(index, tapAt(column));
    return kernel.body.valueAt(conv.getWeights(), index, lanes);
  };
  // Null in the padding.
  auto inputAt = [&](int64_t pixel, const Dim &column) -> Value {
    Read read = conv.getInputRead(tile.at(pixel), channel, tapAt(column));
    read.conditions.clear();
    for (const Dim &condition : inside(read, shape.size() - 1)) {
      if (isNonNegative(-1 - condition))
        return nullptr;
      if (!tile.isInside)
        read.require(condition);
    }
    return kernel.body.valueOrZero(read, lanes);
  };
  auto add = [&](Value x, Value weight, const Register &sum) {
    if (x)
      sum.set(emitMultiplyAdd(b, x, weight, sum.get()));
  };
  int64_t columns = taps.back().constant();
  b.when(rowExists, [&] {
    if (columns > kMaxUnrolledColumns)
      return b.loop(columns, [&](const Dim &column) {
        for (int64_t pixel = 0; pixel < pixels; ++pixel)
          add(inputAt(pixel, column), weightAt(column), sums.at(pixel, 0));
      });
    // Input by input, so that just one is live, and neighbouring steps add to different sums.
    std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> readers;
    std::vector<Value> weights;
    for (int64_t column = 0; column < columns; ++column) {
      weights.push_back(weightAt(column));
      for (int64_t pixel = 0; pixel < pixels; ++pixel)
        readers[(columnUnder(pixel, column) - columnUnder(0, 0)).constant()].emplace_back(pixel,
                                                                                          column);
    }
    for (const auto &steps : llvm::make_second_range(readers)) {
      Value x = inputAt(steps[0].first, steps[0].second);
      for (auto [pixel, column] : steps)
        add(x, weights[column], sums.at(pixel, column % turns));
    }
  });
}

void DepthwiseLoops::finishTile(const Tile &tile, const Lanes &lanes, const RegisterTile &sums) {
  ElementType summed = lineSum ? lineSum.getType().getElement() : element;
  Register total(b, b.constant(b.registerType(summed, width), 0));
  for (int64_t i = 0; i < pixels; ++i) {
    Index index = tile.at(i);
    Dim pixelsAfter = tile.isInside ? 0 : shape.back() - 1 - index.back();
    b.when({index.back() - tile.firstOwnPixel, pixelsAfter}, [&] {
      auto parts = sums.get(i, 0, turns);
      kernel.body.provide(
          conv,
          turns == 1 ? parts[0] : emitFunction(b, Function::Add, element, {parts[0], parts[1]}));
      kernel.body.storeResults(index, lanes);
      if (lineSum)
        total.set(
            emitFunction(b, Function::Add, summed,
                         {total.get(), kernel.body.valueAt(lineSum.getInput(), index, lanes)}));
      if (claimsNextLine) {
        index[1] = index[1] - lanes.lane;
        index[2] = index[2] + (shape.size() > 3 ? 1 : pixels);
        claim(index);
      }
    });
  }
  if (lineSum)
    addToLineSum(tile, lanes, total);
}

void DepthwiseLoops::addToLineSum(const Tile &tile, const Lanes &lanes, const Register &total) {
  auto roots = kernel.fusion.getRoots();
  auto result = static_cast<unsigned>(llvm::find(roots, lineSum.getResult()) - roots.begin());
  TensorType type = typeOf(kernel.fusion.getResult(result));
  Index index = tile.first;
  index.back() = 0;
  Value buffer = kernel.body.resultBuffer(result);
  b.when({tile.firstOwnPixel - 1}, [&] {
    Value earlier = b.load(buffer, type.getElement(), type.getOffset(index), lanes);
    total.set(emitFunction(b, Function::Add, type.getElement(), {earlier, total.get()}));
  });
  b.store(total.get(), buffer, type.getElement(), type.getOffset(index), lanes);
}

void DepthwiseLoops::claim(const Index &index) {
  for (mlir::OpResult result : kernel.fusion.getResults())
    if (TensorType type = typeOf(result); type.getShape() == shape)
      b.prefetchToWrite(b.pointer(kernel.body.resultBuffer(result.getResultNumber()), b.getI8Type(),
                                  type.getOffset(index) * type.getElement().bytes));
}

} // namespace opweave::cpu
