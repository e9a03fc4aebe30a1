// The skeleton for depthwise convolutions. A task is one tile, in some or all channels.
//
// If another convolution feeds it, a task is a band of lines in one panel of channels. In each turn
// it computes a few lines of its input into a slot of a ring, and then the lines of the result that
// the ring now covers. So no line is computed twice within a band.
#include "DepthwiseLoops.h"
#include "Lines.h"
#include "ProductLoops.h"
#include "opweave/Dialect/KernelForms.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;

constexpr int64_t kWantedTasks = 32;

Index withoutChannels(Index dims) {
  dims.erase(dims.begin() + 1);
  return dims;
}

std::string emitAlone(KernelContext &kernel) {
  CpuBuilder &b = kernel.b;
  DepthwiseLoops loops(kernel, /*claimsNextLine=*/true);
  Dim tiles = loops.tilesPerLine, vectors = ceilDiv(loops.shape[1], loops.width);
  Shape grid = withoutChannels(loops.shape);
  grid.back() = loops.lineSum ? 1 : tiles;
  // A small image has too few tiles to share evenly, so they are also cut along the channels.
  int64_t parts = std::clamp<int64_t>(kWantedTasks / typical(product(grid)), 1, typical(vectors));
  grid.emplace_back(parts);
  kernel.forEachTask(grid, [&](Index index) {
    for (auto [position, extent] : llvm::zip(index, grid))
      position = b.variable(position, extent);
    Dim part = index.back();
    index.pop_back();
    index.insert(index.begin() + 1, 0);
    Dim first = index.back();
    b.loop(first, loops.lineSum ? tiles : first + 1, tiles, [&](const Dim &tile) {
      index.back() = tile;
      loops.emitTiles(index, floorDiv(part * vectors, parts),
                      floorDiv((part + 1) * vectors, parts));
    });
  });
  return fmt::format("depthwise {}x{}", loops.pixels, loops.width);
}

class FedKernel {
public:
  FedKernel(KernelContext &kernel, ConvOp feeder)
      : kernel(kernel), b(kernel.b), feeding(kernel, feeder),
        loops(kernel, /*claimsNextLine=*/false), shape(loops.shape),
        lines(Lines::of(loops.conv).value()),
        bands(scheduleBands(feeder, loops.conv, kernel.target).value()), lead(bands.slots - 1),
        ringLines(bands.slots * bands.linesPerSlot), lineSize(product(lines.inner).constant()),
        panelWidth(feeding.schedule.panelWidth()),
        ring(b.stackArray(b.registerType(loops.element), ringLines * lineSize * panelWidth)) {}

  std::string emit() {
    Shape grid{shape[0], ceilDiv(shape[2], bands.linesPerBand), feeding.panelCount};
    kernel.forEachTask(grid, [&](const Index &task) {
      item = b.variable(task[0], grid[0]);
      firstLine = b.variable(task[1], grid[1]) * bands.linesPerBand;
      panel = b.variable(task[2], grid[2]);
      emitBand();
    });
    return fmt::format("{}, depthwise {}x{}", feeding.describe(), loops.pixels, loops.width);
  }

private:
  void emitBand() {
    lineCount = min(bands.linesPerBand, shape[2] - firstLine);
    top = firstLine * lines.stride - lines.before;
    origin = lead == 0 ? top : top + lines.span - lines.stride - lead * bands.linesPerSlot;
    int64_t steps = ceilDiv(bands.linesPerBand, bands.linesPerStep).constant();
    kernel.body.findIn(loops.conv.getInput(), ring, [&](const Index &index) {
      Dim line = b.variable(index[2] - origin, lines.outer[1] + ringLines + lines.span);
      return offsetInRing(steps == 1 ? line : mod(line, ringLines), index);
    });
    b.loop(lead + steps, [&](const Dim &turn) {
      fillSlot(turn);
      emitLines(startOfStep(turn - lead), startOfStep(turn - lead + 1));
    });
  }

  /// The result's line at which a step starts, kept within the band.
  Dim startOfStep(const Dim &step) const {
    return firstLine + min(max(step, 0) * bands.linesPerStep, lineCount);
  }

  Dim offsetInRing(const Dim &ringLine, const Index &index) const {
    return (ringLine * lineSize + linearize(lines.positionOf(index), lines.inner)) * panelWidth +
           index[1] - panel * panelWidth;
  }

  void fillSlot(const Dim &turn) {
    Dim height = lines.outer[1], start = origin + turn * bands.linesPerSlot;
    Dim bottom = min(top + (lineCount - 1) * lines.stride + lines.span, height);
    Dim begin = max(max(start, top), 0), end = min(start + bands.linesPerSlot, bottom);
    b.when({end - begin - 1}, [&] {
      Dim line = b.variable(item * height + begin, product(lines.outer));
      Dim ringLine =
          b.variable(mod(turn, bands.slots) * bands.linesPerSlot + begin - start, ringLines);
      Dim rows = b.variable((end - begin) * lineSize, feeding.problem.rows + 1);
      Dim nextPixel = b.variable((item * shape[2] + startOfStep(turn - lead)) * lines.rowsPerLine,
                                 product(withoutChannels(shape)));
      feeding.emitPanel(
          0, panel, {line * lineSize, rows, 0, feeding.tilesIn(rows)},
          [&](const Index &index, const Lanes &lanes) {
            b.store(kernel.body.compute(loops.conv.getInput(), index, lanes), ring, loops.element,
                    offsetInRing(lines.lineOf(index) - line + ringLine, index), lanes);
            claimFor(index, lanes, line * lineSize, nextPixel);
          });
    });
  }

  /// As the feeder goes through its pixels from `firstFed`, it claims the result's from `first`.
  void claimFor(const Index &fed, const Lanes &lanes, const Dim &firstFed, const Dim &first) {
    Shape fedPixels = withoutChannels(loops.inputShape), pixels = withoutChannels(shape);
    Dim passed =
        b.variable(linearize(withoutChannels(fed), fedPixels) - firstFed, product(fedPixels));
    Dim pixel = first + floorDiv(passed, llvm::product_of(loops.conv.getStrides()));
    Index index = delinearize(b.variable(pixel, product(pixels)), pixels);
    index.insert(index.begin() + 1, fed[1] - lanes.lane);
    loops.claim(index);
  }

  void emitLines(const Dim &begin, const Dim &end) {
    Shape within(shape.begin() + 3, shape.end());
    within.back() = loops.tilesPerLine;
    int64_t vectors = feeding.schedule.tileVectors;
    b.loop(begin, end, shape[2], [&](const Dim &line) {
      b.unrolledLoops(within, 1, [&](Index index) {
        index.insert(index.begin(), {item, 0, line});
        loops.emitTiles(index, panel * vectors,
                        min((panel + 1) * vectors, ceilDiv(shape[1], loops.width)));
      });
    });
  }

  KernelContext &kernel;
  CpuBuilder &b;
  ProductLoops feeding;
  DepthwiseLoops loops;
  const Shape &shape;
  Lines lines;
  BandSchedule bands;
  /// The first `lead` turns only fill slots.
  int64_t lead, ringLines, lineSize, panelWidth;
  mlir::Value ring;

  // The task.
  Dim item, panel, firstLine, lineCount;
  /// The input's first line that the band reads, and the one at the start of the ring. Both may lie
  /// in the padding.
  Dim top, origin;
};

} // namespace

std::string emitDepthwise(KernelContext &kernel) {
  auto feeder = llvm::cast_if_present<ConvOp>(feederOf(kernel.fusion));
  return feeder ? FedKernel(kernel, feeder).emit() : emitAlone(kernel);
}

} // namespace opweave::cpu
