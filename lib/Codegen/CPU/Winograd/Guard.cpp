#include "Guard.h"

#include "opweave/Codegen/RegisterTile.h"

namespace opweave::cpu::winograd {
namespace {

using namespace codegen;
using mlir::Value;
using weave::Function;

constexpr int kExponentShift = 23, kExponentBias = 127;
/// Beyond 2^72 a transform might overflow, and below 2^-72 it might lose bits to underflow.
constexpr int kLargest = (kExponentBias + 72) << kExponentShift;
constexpr int kSmallest = (kExponentBias - 72) << kExponentShift;
constexpr double kAboveAllMagnitudes = 0x1p31;

/// How many times smaller a window's largest input may be than the tile's, as a magnitude. The
/// tile's own error times that stays within the accuracy contract.
int spreadOf(const Tiling &tiling) {
  return (std::max(tiling.down.points(), tiling.across.points()) > 6 ? 4 : 5) << kExponentShift;
}

/// Some inputs of a tile, such that each output's window has one.
std::vector<int64_t> probesAlong(const Axis &axis) {
  std::vector<int64_t> probes;
  int64_t span = axis.windowSize / axis.stride;
  for (int64_t output = 0; output < axis.outputs; output += span)
    probes.push_back(std::min(output + span, axis.outputs) - 1);
  return probes;
}

} // namespace

Guard::Guard(const Task &task)
    : task(task), b(task.b), tiling(task.tiling),
      magnitudes(b.stackArray(b.getI32Type(), task.schedule.tilesPerBlock * task.schedule.lanes)),
      thresholds(b.stackArray(b.getI32Type(), task.schedule.tilesPerBlock)) {}

Register Guard::startLargest() const {
  return {b, b.constant(b.registerType(kUInt32, task.schedule.lanes), 0)};
}

Number Guard::acrossLanes(const Register &largest) const {
  return {&b, emitAcrossLanes(b, Function::Max, kUInt32, largest.get()), kUInt32};
}

void Guard::track(const Register &largest, Value inputs) const {
  Value bits = emitBitcast(b, inputs, kUInt32);
  Value magnitude = emitFunction(b, Function::And, kUInt32,
                                 {bits, b.constant(bits.getType(), kAboveAllMagnitudes - 1)});
  largest.set(emitFunction(b, Function::Max, kUInt32, {largest.get(), magnitude}));
}

Register Guard::resume(const Dim &number, const Dim &depthBlock) const {
  Register largest = startLargest();
  b.when({depthBlock - 1}, [&] {
    largest.set(b.load(magnitudes, kUInt32, number * task.all.count + task.all.lane, task.all));
  });
  return largest;
}

void Guard::keep(const Register &largest, const Dim &number, const Inputs &inputs,
                 const Dim &depthBlock) const {
  auto decide = [&] {
    int spread = spreadOf(tiling);
    Number peak = acrossLanes(largest);
    Number threshold = (peak > kLargest)
                           .select(peak.like(kAboveAllMagnitudes),
                                   peak.apply(Function::Max, kSmallest + spread) - spread);
    // If a few inputs are large enough, so are all the windows that hold them.
    std::optional<Number> least;
    for (int64_t row : probesAlong(tiling.down))
      for (int64_t column : probesAlong(tiling.across)) {
        Register probe = startLargest();
        task.forInputVectors(0, tiling.inputs,
                             [&](const Dim &channel, const Lanes &lanes, const Dim &offset) {
                               track(probe, inputs.near(row, column, channel, lanes, offset));
                             });
        least = least ? least->apply(Function::Min, acrossLanes(probe)) : acrossLanes(probe);
      }
    Number isSuspect = (*least < threshold) & (peak > 0);
    b.store(isSuspect.select(threshold, 0).value, thresholds, kUInt32, number, {});
  };
  b.when({(depthBlock + 1) * task.schedule.depthBlock - tiling.inputs}, decide, [&] {
    b.store(largest.get(), magnitudes, kUInt32, number * task.all.count + task.all.lane, task.all);
  });
}

Number Guard::largestInWindow(const Task::Tile &tile, const Dim &row, const Dim &column) const {
  Register largest = startLargest();
  const Axis &down = tiling.down, &across = tiling.across;
  b.loop(down.windowSize, [&](const Dim &tapRow) {
    Dim y = row * down.stride + tapRow, x = column * across.stride;
    if (tiling.isStrided())
      return b.loop(tiling.channels, [&](const Dim &channel) {
        b.vectorLoop(across.windowSize, task.all.count, 0,
                     ceilDiv(across.windowSize, task.all.count),
                     [&](const Dim &tap, const Lanes &lanes) {
                       track(largest, task.inputsAcross(tile, channel, y, x + tap, lanes));
                     });
      });
    b.loop(across.windowSize, [&](const Dim &tap) {
      task.forInputVectors(
          0, tiling.inputs, [&](const Dim &channel, const Lanes &lanes, const Dim &) {
            track(largest, task.inputAt(tile.image, channel, task.nearestInput(down, tile.row, y),
                                        task.nearestInput(across, tile.column, x + tap), lanes));
          });
    });
  });
  return acrossLanes(largest);
}

void Guard::repair(const Dim &number, const Task::Tile &tile, const Dim &row) const {
  Number threshold{&b, b.load(thresholds, kUInt32, number, {}), kUInt32};
  b.whenTrue((threshold > 0).value, [&] {
    Register isSpoiled(b, b.integer(b.getI1Type(), 0));
    const Axis &across = tiling.across;
    b.loop(0, across.outputsFrom(tile.column), across.outputs, [&](const Dim &column) {
      Number largest = largestInWindow(tile, row, column);
      // Zeros are common, as in the bars of a letterbox, and their result needs no arithmetic.
      b.whenTrue(largest.equals(0).value, [&] {
        Value outputs = task.productsAt(row * across.points() + column, number);
        task.forOutputVectors([&](const Dim &, const Lanes &, const Dim &offset) {
          task.store(b.constant(task.vector, 0), outputs, offset);
        });
      });
      Number isSmall = (largest < threshold) & (largest > 0);
      isSpoiled.set((isSmall | Number{&b, isSpoiled.get(), kBool}).value);
    });
    b.whenTrue(isSpoiled.get(), [&] {
      const Schedule &schedule = task.schedule;
      int64_t panels = schedule.panelsPerSlice();
      Dim left = ceilDiv(tiling.outputs, schedule.panelWidth()) - task.band * schedule.panels();
      b.loop(task.firstSlice * panels, min(task.endSlice * panels, left), schedule.panels(),
             [&](const Dim &panel) { computeDirectly(number, tile, row, panel); });
    });
  });
}

void Guard::computeDirectly(const Dim &number, const Task::Tile &tile, const Dim &row,
                            const Dim &panel) const {
  const Schedule &schedule = task.schedule;
  const Axis &down = tiling.down, &across = tiling.across;
  Dim first = panel * schedule.panelWidth(), output = task.band * schedule.bandWidth + first;
  RegisterTile sums(b, task.vector, across.outputs, schedule.tileVectors);
  auto addTap = [&](const Dim &tapRow, const Dim &tap) {
    Dim y = task.nearestInput(down, tile.row, row * down.stride + tapRow);
    b.loop(tiling.channels, [&](const Dim &k) {
      Value weights =
          task.weightsAt(task.weights, tiling.weightsIndex(task.group, output, k, tapRow, tap));
      auto inputOf = [&](int64_t column) {
        Dim i = column * across.stride + tap, x = task.nearestInput(across, tile.column, i);
        return task.orFill(task.inputAt(tile.image, k, y, x, {}),
                           b.holds(across.isInside(tile.column, i)));
      };
      sums.addProducts(inputOf, [&](int64_t i) {
        return task.load(weights, i * schedule.lanes + task.all.lane);
      });
    });
  };
  b.loop(down.windowSize, [&](const Dim &tapRow) {
    b.when(down.isInside(tile.row, row * down.stride + tapRow),
           [&] { b.loop(across.windowSize, [&](const Dim &tap) { addTap(tapRow, tap); }); });
  });
  sums.forEach([&](int64_t column, int64_t i) {
    task.store(sums.at(column, i).get(), task.productsAt(row * across.points() + column, number),
               first + i * schedule.lanes + task.all.lane);
  });
}

} // namespace opweave::cpu::winograd
