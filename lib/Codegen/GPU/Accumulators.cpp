// The two ways to multiply tiles: with each thread's own arithmetic, or with tensor cores.
#include "Accumulators.h"

#include "opweave/Codegen/RegisterTile.h"

namespace opweave::gpu {
namespace {

using codegen::RegisterTile;

/// Where the unit of number `unit` is: its slice, and its place down and across the results.
Index placeOf(GpuBuilder &b, const Dim &unit, const ProductSchedule &schedule) {
  Shape grid{schedule.slices, schedule.rows / schedule.unitRows,
             schedule.columns / schedule.unitColumns};
  Index place = delinearize(unit, grid);
  for (auto [position, extent] : llvm::zip(place, grid))
    position = b.variable(position, extent);
  return place;
}

/// A thread's rows and quads of columns alternate with its neighbours', so that their loads from
/// shared memory and their stores of results are next to each other.
class ThreadSums final : public Accumulators {
public:
  ThreadSums(KernelContext &kernel, const codegen::Product &product,
             const ProductSchedule &schedule)
      : b(kernel.b), schedule(schedule), place(placeOf(b, kernel.thread, schedule)),
        sums(b, b.registerType(product.element), schedule.unitRows, schedule.unitColumns) {
    slice = place[0];
  }

  void add(const SharedTile &input, const SharedTile &weights) override {
    int64_t depth = schedule.depth / schedule.slices;
    for (int64_t first = 0; first < depth; first += kQuad) {
      Dim k = slice * depth + first;
      std::vector<Values> inputs;
      for (int64_t i = 0; i < schedule.unitRows; ++i)
        inputs.push_back(b.loadShared(input.memory, input.offsetOf(rowOf(i), k), kQuad));
      for (int64_t step = 0; step < kQuad; ++step) {
        Values factors;
        for (int64_t j = 0; j < schedule.unitColumns; j += kQuad)
          factors.append(
              b.loadShared(weights.memory, weights.offsetOf(k + step, columnOf(j)), kQuad));
        sums.addProducts([&](int64_t i) { return inputs[i][step]; },
                         [&](int64_t j) { return factors[j]; });
      }
    }
  }

  void forEachRun(Run run) override {
    sums.forEach([&](int64_t i, int64_t j) {
      if (j % kQuad == 0)
        run(rowOf(i), columnOf(j), sums.get(i, j, kQuad));
    });
  }

private:
  Dim rowOf(int64_t i) const { return i * (schedule.rows / schedule.unitRows) + place[1]; }
  Dim columnOf(int64_t j) const {
    return j * (schedule.columns / schedule.unitColumns) + place[2] * kQuad;
  }

  GpuBuilder &b;
  ProductSchedule schedule;
  Index place;
  RegisterTile sums;
};

/// In a fragment, the four threads of a group hold the same rows of the input and of the sums, and
/// the same column of the weights. Member t holds the depths t, t + 4 and so on. For 16-bit factors
/// that is not the instruction's own order, but both factors agree, and the loads miss no bank.
class FragmentSums final : public Accumulators {
public:
  FragmentSums(KernelContext &kernel, const ProductSchedule &schedule)
      : b(kernel.b), schedule(schedule), depth(fragmentDepth(kernel.target.precision)),
        place(placeOf(b, floorDiv(kernel.thread, kWarp), schedule)),
        group(b.variable(floorDiv(mod(kernel.thread, kWarp), kGroupSize), kGroups)),
        member(b.variable(mod(kernel.thread, kGroupSize), kGroupSize)),
        sums(b, b.getF32Type(), schedule.unitRows / kGroups, schedule.unitColumns / kGroupSize) {
    slice = place[0];
  }

  void add(const SharedTile &input, const SharedTile &weights) override {
    int64_t sliceDepth = schedule.depth / schedule.slices;
    for (int64_t first = 0; first < sliceDepth; first += depth) {
      // The register for one half of the instruction's depth.
      auto fragment = [&](int64_t half, const SharedTile &tile, auto &&offsetAt) {
        Values factors;
        for (int64_t k = half * depth / 2; k < (half + 1) * depth / 2; k += kGroupSize)
          factors.append(
              b.loadShared(tile.memory, offsetAt(slice * sliceDepth + first + k + member), 1));
        return b.toFragment(factors);
      };
      std::vector<Values> right(schedule.unitColumns / kFragmentColumns);
      for (int64_t j = 0; j < std::ssize(right); ++j)
        for (int64_t half : {0, 1})
          right[j].push_back(fragment(half, weights, [&](const Dim &k) {
            return weights.offsetOf(k, firstColumn(j) + group);
          }));
      for (int64_t i = 0; i < schedule.unitRows / kGroups; i += 2) {
        Values left;
        for (int64_t half : {0, 1})
          for (int64_t row : {i, i + 1})
            left.push_back(
                fragment(half, input, [&](const Dim &k) { return input.offsetOf(rowOf(row), k); }));
        for (int64_t j = 0; j < std::ssize(right); ++j)
          multiply(left, right[j], i, 2 * j);
      }
    }
  }

  void forEachRun(Run run) override {
    sums.forEach([&](int64_t i, int64_t j) {
      if (j % 2 == 0)
        run(rowOf(i), firstColumn(j / 2) + 2 * member, sums.get(i, j, 2));
    });
  }

private:
  static constexpr int64_t kGroupSize = 4, kGroups = kWarp / kGroupSize;

  Dim rowOf(int64_t i) const { return place[1] * schedule.unitRows + i * kGroups + group; }
  Dim firstColumn(int64_t j) const {
    return place[2] * schedule.unitColumns + j * kFragmentColumns;
  }

  /// Adds to the two by two sums from (`i`, `j`).
  void multiply(const Values &left, const Values &right, int64_t i, int64_t j) {
    Values before = sums.get(i, j, 2);
    before.append(sums.get(i + 1, j, 2));
    Values after = b.multiplyFragments(left, right, before);
    for (int64_t n = 0; n < std::ssize(after); ++n)
      sums.at(i + n / 2, j + n % 2).set(after[n]);
  }

  GpuBuilder &b;
  ProductSchedule schedule;
  int64_t depth;
  Index place;
  Dim group, member;
  RegisterTile sums;
};

} // namespace

std::unique_ptr<Accumulators> Accumulators::create(KernelContext &kernel,
                                                   const codegen::Product &product,
                                                   const ProductSchedule &schedule) {
  if (schedule.usesTensorCores)
    return std::make_unique<FragmentSums>(kernel, schedule);
  return std::make_unique<ThreadSums>(kernel, product, schedule);
}

} // namespace opweave::gpu
