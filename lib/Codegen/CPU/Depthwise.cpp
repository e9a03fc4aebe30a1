// The skeleton for depthwise convolutions. Lanes run along channels, and a tile of neighbouring
// pixels shares its loads. A task is one tile, in all channels. If a pointwise convolution feeds
// it, a task is a band of lines in one panel of channels, and first computes its own input.
#include "ProductLoops.h"
#include "Stage.h"
#include "opweave/Dialect/KernelForms.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kMaxUnrolledRows = 3;
constexpr int64_t kMaxUnrolledColumns = 11;
constexpr int64_t kMaxPixels = 14, kPixelsOfOpenWidth = 8;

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

class DepthwiseKernel {
public:
  explicit DepthwiseKernel(KernelContext &kernel)
      : kernel(kernel), b(kernel.b), conv(kernel.fusion.getContraction()),
        shape(conv.getType().getShape()), element(conv.getType().getElement()),
        taps(std::span(shapeOf(conv.getWeights())).subspan(3)),
        pixels(pixelsPerTile(conv, kernel.target)), width(kernel.target.lanesOf(element)) {}

  std::string emit() {
    Shape grid = shape;
    grid[1] = 1;
    grid.back() = ceilDiv(shape.back(), pixels);
    kernel.forEachTask(grid, [&](Index index) {
      for (auto [position, extent] : llvm::zip(index, grid))
        position = b.variable(position, extent);
      emitTiles(index, 0, ceilDiv(shape[1], width));
    });
    return fmt::format("depthwise {}x{}", pixels, width);
  }

  std::string emitFedBy(ConvOp feeder) {
    ProductLoops loops(kernel, feeder);
    int64_t perBand = scheduleBands(feeder, conv, kernel.target).value().linesPerBand;
    int64_t panelWidth = loops.schedule.panelWidth(), vectors = loops.schedule.tileVectors;
    Dim rowsPerLine = product(std::span(shape).subspan(3));
    Stage stage(kernel, conv, perBand * rowsPerLine.constant(), panelWidth);
    Shape grid{shape[0], ceilDiv(shape[2], perBand), loops.panelCount};
    kernel.forEachTask(grid, [&](Index task) {
      for (auto [position, extent] : llvm::zip(task, grid))
        position = b.variable(position, extent);
      Dim first = task[1] * perBand, end = min(first + perBand, shape[2]), panel = task[2];
      stage.moveTo((task[0] * shape[2] + first) * rowsPerLine,
                   (task[0] * shape[2] + end) * rowsPerLine, panel * panelWidth);
      Dim lineSize = product(stage.lines.inner);
      Dim rows = b.variable((stage.endLine - stage.firstLine) * lineSize, loops.problem.rows + 1);
      loops.emitPanel(0, panel, {stage.firstLine * lineSize, rows, 0, loops.tilesIn(rows)},
                      [&](const Index &index, const Lanes &lanes) { stage.store(index, lanes); });

      Shape within(shape.begin() + 3, shape.end());
      within.back() = ceilDiv(within.back(), pixels);
      b.loop(first, end, shape[2], [&](const Dim &line) {
        b.unrolledLoops(within, 1, [&](Index index) {
          index.insert(index.begin(), {task[0], 0, line});
          emitTiles(index, panel * vectors, min((panel + 1) * vectors, ceilDiv(shape[1], width)));
        });
      });
    });
    return fmt::format("conv {}x{}, depthwise {}x{}", loops.schedule.tileRows, panelWidth, pixels,
                       width);
  }

private:
  /// Emits the tile that `index` ends with, for some vectors of channels. The first and the last
  /// tile of a fixed width get code of their own, so that no tile tests its pixels for padding.
  void emitTiles(Index index, const Dim &firstVector, const Dim &endVector) {
    Dim tile = index.back(), tiles = ceilDiv(shape.back(), pixels);
    auto emitAt = [&](const Dim &pixel, const Dim &firstOwnPixel) {
      index.back() = pixel;
      b.vectorLoop(shape[1], width, firstVector, endVector,
                   [&](const Dim &channel, const Lanes &lanes) {
                     index[1] = channel;
                     emitTile(index, firstOwnPixel, lanes);
                   });
    };
    if (!tiles.isConstant())
      return emitAt(tile * pixels, tile * pixels);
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

  static Index shifted(Index index, int64_t pixel) {
    index.back() = index.back() + pixel;
    return index;
  }

  void emitTile(const Index &first, const Dim &firstOwnPixel, const Lanes &lanes) {
    std::vector<Register> sums;
    sums.reserve(pixels);
    for (int64_t i = 0; i < pixels; ++i)
      sums.emplace_back(b, b.constant(b.registerType(element, width), 0));
    b.unrolledLoops(taps.first(taps.size() - 1), kMaxUnrolledRows,
                    [&](const Index &rowTap) { addRow(first, rowTap, lanes, sums); });
    for (int64_t i = 0; i < pixels; ++i) {
      Index index = shifted(first, i);
      b.when({index.back() - firstOwnPixel, shape.back() - 1 - index.back()}, [&] {
        kernel.body.provide(conv, sums[i].get());
        kernel.body.storeResults(index, lanes);
      });
    }
  }

  /// Adds one row of taps, unless it lies in the padding.
  void addRow(const Index &first, const Index &rowTap, const Lanes &lanes,
              const std::vector<Register> &sums) {
    auto tapAt = [&](const Dim &column) {
      Index tap = rowTap;
      tap.push_back(column);
      return tap;
    };
    auto inside = [&](const Read &read, size_t axis) {
      return std::array{read.index[axis], shapeOf(read.value)[axis] - 1 - read.index[axis]};
    };
    std::vector<Dim> rowExists;
    for (size_t i = 0; i < rowTap.size(); ++i)
      llvm::append_range(rowExists, inside(conv.getInputRead(first, first[1], tapAt(0)), 2 + i));

    auto addTap = [&](int64_t pixel, const Dim &column) {
      Read read = conv.getInputRead(shifted(first, pixel), first[1], tapAt(column));
      read.conditions.clear();
      for (const Dim &condition : inside(read, shape.size() - 1))
        read.require(condition);
      Value x =
          b.cached("input" + str(read.index), [&] { return kernel.body.valueOrZero(read, lanes); });
      Index weightIndex{first[1], 0, 0};
      llvm::append_range(weightIndex, tapAt(column));
      Value weight = kernel.body.valueAt(conv.getWeights(), weightIndex, lanes);
      sums[pixel].set(emitMultiplyAdd(b, x, weight, sums[pixel].get()));
    };
    b.when(rowExists, [&] {
      if (taps.back().constant() > kMaxUnrolledColumns)
        return b.loop(taps.back(), [&](const Dim &column) {
          for (int64_t pixel = 0; pixel < pixels; ++pixel)
            addTap(pixel, column);
        });
      // Pixel by pixel, so that few inputs are live at once.
      for (int64_t pixel = 0; pixel < pixels; ++pixel)
        for (int64_t column = 0; column < taps.back().constant(); ++column)
          addTap(pixel, column);
    });
  }

  KernelContext &kernel;
  CpuBuilder &b;
  ConvOp conv;
  const Shape &shape;
  ElementType element;
  std::span<const Dim> taps;
  int64_t pixels, width;
};

} // namespace

std::string emitDepthwise(KernelContext &kernel) {
  auto feeder = llvm::cast_if_present<ConvOp>(feederOf(kernel.fusion));
  return feeder ? DepthwiseKernel(kernel).emitFedBy(feeder) : DepthwiseKernel(kernel).emit();
}

} // namespace opweave::cpu
