// The skeleton for depthwise convolutions. Lanes run along channels, and a tile of neighbouring
// pixels shares its loads. A task is one tile, in all channels.
#include "Schedule.h"
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kMaxUnrolledRows = 3;
constexpr int64_t kMaxUnrolledColumns = 11;

class DepthwiseKernel {
public:
  explicit DepthwiseKernel(KernelContext &kernel)
      : kernel(kernel), b(kernel.b), conv(kernel.fusion.getContraction()),
        shape(conv.getType().getShape()), element(conv.getType().getElement()),
        taps(std::span(shapeOf(conv.getWeights())).subspan(3)),
        pixels(scheduleDepthwise(conv, kernel.target)), width(kernel.target.lanesOf(element)) {}

  std::string emit() {
    Shape grid = shape;
    grid[1] = 1;
    grid.back() = ceilDiv(shape.back(), pixels);
    kernel.forEachTask(grid, [&](Index index) {
      for (auto [position, extent] : llvm::zip(index, grid))
        position = b.variable(position, extent);
      // The last tile moves back to end at the edge. Its task then skips the pixels before its own.
      Dim own = index.back() * pixels;
      if (shape.back().isConstant() && mod(shape.back(), pixels) != 0)
        index.back() = b.variable(min(own, shape.back() - pixels), shape.back() - pixels + 1);
      else
        index.back() = own;
      b.vectorLoop(shape[1], width, 0, ceilDiv(shape[1], width),
                   [&](const Dim &channel, const Lanes &lanes) {
                     index[1] = channel;
                     emitTile(index, own, lanes);
                   });
    });
    return fmt::format("depthwise {}x{}", pixels, width);
  }

private:
  static Index shifted(Index index, int64_t pixel) {
    index.back() = index.back() + pixel;
    return index;
  }

  void emitTile(const Index &first, const Dim &firstOwnPixel, const Lanes &lanes) {
    std::vector<CpuBuilder::Register> sums;
    sums.reserve(pixels);
    for (int64_t i = 0; i < pixels; ++i)
      sums.emplace_back(b, b.constant(b.registerType(element, width), 0));
    b.unrolledLoops(taps.first(taps.size() - 1), kMaxUnrolledRows,
                    [&](const Index &rowTap) { addRow(first, rowTap, lanes, sums); });
    Dim overlap = shape.back().isConstant() ? mod(0 - shape.back(), pixels) : 0;
    for (int64_t i = 0; i < pixels; ++i) {
      Index index = shifted(first, i);
      Dim isOwn = i < overlap.constant() ? index.back() - firstOwnPixel : 0;
      b.when({isOwn, shape.back() - 1 - index.back()}, [&] {
        kernel.body.provide(conv, sums[i].get());
        kernel.body.storeResult(index, lanes);
      });
    }
  }

  /// Adds one row of taps, unless it lies in the padding.
  void addRow(const Index &first, const Index &rowTap, const Lanes &lanes,
              const std::vector<CpuBuilder::Register> &sums) {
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

std::string emitDepthwise(KernelContext &kernel) { return DepthwiseKernel(kernel).emit(); }

} // namespace opweave::cpu
