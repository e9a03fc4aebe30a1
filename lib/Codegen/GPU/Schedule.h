#pragma once

#include "Target.h"
#include "opweave/Codegen/Product.h"

namespace opweave::gpu {

/// How a product is cut up. A workgroup takes `rows` by `columns` of the result, `depth` at a time.
/// Its units are threads, or subgroups where tensor cores multiply.
struct ProductSchedule {
  int64_t rows, columns, depth;
  /// What one unit keeps in its registers.
  int64_t unitRows, unitColumns;
  /// So many units share out the depth for the same results, which gives a small result more work
  /// to do at once. They add up their sums at the end, in a fixed order.
  int64_t slices;
  bool usesTensorCores;

  /// Padded, so that the threads of a subgroup read different banks.
  int64_t inputPitch() const { return depth + 4; }
  int64_t weightsPitch() const { return columns + 8; }
  /// One of the two buffers.
  int64_t stageSize() const { return rows * inputPitch() + depth * weightsPitch(); }
  int64_t sharedCount() const {
    return std::max(2 * stageSize(), slices > 1 ? slices * rows * columns : 0);
  }
};

/// The tile of one tensor-core instruction.
inline constexpr int64_t kFragmentRows = 16, kFragmentColumns = 8, kWarp = 32;
inline int64_t fragmentDepth(Precision precision) { return precision == Precision::Tf32 ? 8 : 16; }

ProductSchedule scheduleProduct(const codegen::Product &product, const Target &target);

} // namespace opweave::gpu
