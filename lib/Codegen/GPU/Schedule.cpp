// The cost model for products. It sees shapes and the target's description, and nothing else.
#include "Schedule.h"

#include "Skeletons.h"

#include <cmath>

namespace opweave::gpu {
namespace {

// What one core does in a cycle.
constexpr double kMultiplies = 128, kTensorMultiplies = 512, kSharedBytes = 128, kGlobalBytes = 32;
/// Of a load from global memory. The workgroups on a core wait at the same time.
constexpr double kLatency = 500;
constexpr int64_t kRegistersPerCore = 65536, kRegistersBesideSums = 64;

double typical(const Dim &dim) { return static_cast<double>(std::max<int64_t>(estimate(dim), 1)); }
double typicalParts(const Dim &size, int64_t part) {
  return typical(ceilDiv(estimate(size), part));
}

double cyclesOf(const ProductSchedule &schedule, const codegen::Product &product,
                const Target &target) {
  double workgroups = typical(product.batches) * typicalParts(product.rows, schedule.rows) *
                      typicalParts(product.columns, schedule.columns);
  double perCore = std::ceil(workgroups / typical(target.cores));
  double stages = typicalParts(opweave::product(product.taps) * product.depth, schedule.depth);
  double volume = typical(schedule.rows * schedule.columns * schedule.depth);
  double bytes = typical(product.element.bytes);
  double arithmetic = volume / (schedule.usesTensorCores ? kTensorMultiplies : kMultiplies);
  // Threads that load the same address share the access, which halves the traffic or better.
  double shared = volume * (1 / typical(schedule.unitRows) + 1 / typical(schedule.unitColumns)) *
                  bytes / kSharedBytes / (schedule.usesTensorCores ? 1 : 2);
  double global =
      typical((schedule.rows + schedule.columns) * schedule.depth) * bytes / kGlobalBytes;
  int64_t sums = schedule.rows * schedule.columns * schedule.slices / kThreads;
  double resident = typical(kRegistersPerCore / kThreads / (sums + kRegistersBesideSums));
  // Loads and their addresses also take turns from the arithmetic.
  double busy = perCore * (std::max({arithmetic, shared, global}) + (shared + global) / 3);
  double gathering =
      schedule.slices > 1 ? perCore * typical(sums * kThreads) * bytes / kSharedBytes : 0;
  return stages * std::max(busy, std::ceil(perCore / resident) * kLatency) + 2 * gathering;
}

} // namespace

ProductSchedule scheduleProduct(const codegen::Product &product, const Target &target) {
  bool usesTensorCores = target.precision != Precision::F32 && product.element == kFloat32;
  using Sizes = std::vector<std::pair<int64_t, int64_t>>;
  Sizes units = usesTensorCores ? Sizes{{16, 16}, {32, 32}, {64, 32}} : Sizes{{1, 4}, {4, 4}};
  if (!usesTensorCores && product.element.bytes <= 4)
    units.emplace_back(8, 8);
  int64_t unitCount = usesTensorCores ? kThreads / kWarp : kThreads;
  int64_t step = usesTensorCores ? fragmentDepth(target.precision) : kQuad;

  std::vector<ProductSchedule> choices;
  for (auto [unitRows, unitColumns] : units)
    for (int64_t rows = unitRows; rows <= 128; rows *= 2)
      for (int64_t columns = unitColumns; columns <= 128; columns *= 2) {
        int64_t slices = unitCount / (rows / unitRows * (columns / unitColumns));
        for (int64_t steps = 1; slices > 0 && steps <= 4; steps *= 2) {
          ProductSchedule schedule{rows,        columns, slices * step * steps, unitRows,
                                   unitColumns, slices,  usesTensorCores};
          if (schedule.depth >= 8 && columns >= 16 &&
              schedule.sharedCount() * product.element.bytes <= target.sharedBytes)
            choices.push_back(schedule);
        }
      }
  return std::ranges::min(choices, {}, [&](const ProductSchedule &schedule) {
    return cyclesOf(schedule, product, target);
  });
}

} // namespace opweave::gpu
