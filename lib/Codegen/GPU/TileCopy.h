#pragma once

#include "Skeletons.h"

namespace opweave::gpu {

/// A matrix in shared memory.
struct SharedTile {
  GpuBuilder::Shared memory;
  Dim start;
  int64_t rows, columns, pitch;

  Dim offsetOf(const Dim &row, const Dim &column) const { return start + row * pitch + column; }
};

/// Brings a tile of a tensor into shared memory, a quad for each thread at a time. Work between
/// `start` and `finish` hides the wait for memory. A barrier must follow before the tile is read.
class TileCopy {
public:
  /// The element for a row and a column of the tile. It is zero where its conditions fail.
  using Source = llvm::function_ref<weave::Read(const Dim &row, const Dim &column)>;

  TileCopy(KernelContext &kernel, SharedTile tile)
      : kernel(kernel), b(kernel.b), tile(std::move(tile)) {}

  void start(Source source);
  void finish();

private:
  /// A quad that waits in registers.
  struct Held {
    Dim offset, isInTile;
    std::vector<Register> elements;
  };

  bool startAsync(std::span<const weave::Read> reads, const Dim &place, const Dim &isInTile);

  KernelContext &kernel;
  GpuBuilder &b;
  SharedTile tile;
  std::vector<Held> held;
  bool isWaiting = false;
};

} // namespace opweave::gpu
