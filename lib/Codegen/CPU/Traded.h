#pragma once

#include "Skeletons.h"
#include "opweave/Codegen/Product.h"
#include "opweave/Runtime/Shares.h"

/// Products that trade multiplications for additions, which some CPUs do on other pipes. For each
/// four steps of depth, with `a` from a row of the input and `b` from a column of the weights:
///   a0 b0 + a1 b1 = (a0 + b1)(b0 + a1) - a0 a1 - b0 b1
///   a2 b2 + a3 b3 = (a2 - b3)(b2 - a3) + a2 a3 + b2 b3
/// The last two terms add up to one correction for each row and one for each column. Their signs
/// alternate so that they stay small, even where no input is negative.
namespace opweave::cpu {

inline constexpr int64_t kTradedSteps = 4;

/// On a contraction whose weights are prepared: the position of the fusion's input that holds the
/// columns' corrections, as [block of depth][column]. Its one user multiplies by their scales.
inline constexpr llvm::StringLiteral kTraded = "traded";

inline bool isTraded(mlir::Operation *contraction) { return contraction->hasAttr(kTraded); }

/// A task is a group of panels for a block of tiles. A call takes its panels in passes, each of
/// which packs the block's rows once, a block of depth at a time.
struct TradedSchedule {
  int64_t lanes, tileRows, tileVectors;
  /// Divides the depth.
  int64_t depthBlock;
  int64_t tilesPerBlock, panelsPerPass;

  int64_t panelWidth() const { return tileVectors * lanes; }
  Dim blocksIn(const Dim &rows) const { return ceilDiv(rows, tilesPerBlock * tileRows); }
  /// As many as leave each thread a single call, which then packs no rows twice.
  Dim groupsIn(const Dim &rows, int64_t panels) const {
    return min(max(floorDiv(runtime::kMostTasksInWholeShares, blocksIn(rows)), 1), panels);
  }
  /// The same in each block, so the tiles may be lower than `tileRows`.
  Dim tilesPerBlockOf(const Dim &rows) const { return ceilDiv(rows, blocksIn(rows) * tileRows); }
};

/// Empty if direct arithmetic is as fast.
std::optional<TradedSchedule> scheduleTraded(const codegen::Product &product, const Target &target);

/// How many of a tile's first `sums` trade, so that both kinds of pipe are equally busy.
inline int64_t tradedAmong(int64_t sums, const Target &target) {
  return sums * 2 * target.addPipes / (2 * target.fmaPipes + target.addPipes);
}

/// One block of depth of some rows of the input, on the stack. Each is scaled by a power of two to
/// a norm near 1, like the columns, since adding a larger number would round a smaller one away.
class TradedRows {
public:
  TradedRows(KernelContext &kernel, const codegen::Product &problem,
             const TradedSchedule &schedule);

  /// Makes the input's row at `position` this block's `row`. Returns whether its norm is in the
  /// range for trading, which zero, Inf and NaN are not.
  mlir::Value pack(const Dim &row, const Dim &position, const Dim &firstChannel);

  /// The steps of a row are in order, and the next row is `pitch` further.
  mlir::Value startOf(const Dim &row) const;
  /// Undoes the scaling.
  mlir::Value factorOf(const Dim &row) const { return factOf(row, Factor); }
  mlir::Value correctionOf(const Dim &row) const { return factOf(row, Correction); }
  /// The least square of a result that stands clear of the rounding error.
  mlir::Value floorOf(const Dim &row) const { return factOf(row, Floor); }

  const int64_t steps, pitch;

private:
  enum Fact : uint8_t { Factor, Correction, Floor, FactCount };

  mlir::Value factOf(const Dim &row, Fact fact) const;
  mlir::Value scale(const Dim &row, mlir::Value squares, mlir::Value neighbours);

  KernelContext &kernel;
  CpuBuilder &b;
  const codegen::Product &problem;
  const TradedSchedule &schedule;
  mlir::Value elements, facts;
};

std::string emitTradedProduct(KernelContext &kernel);

} // namespace opweave::cpu
