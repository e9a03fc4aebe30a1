#include "TileCopy.h"

namespace opweave::gpu {
namespace {

using namespace weave;

/// Whether the conditions hold for all of a quad or for none of it.
bool agree(std::span<const Read> reads) {
  auto haveOneSign = [](const Dim &a, const Dim &c) {
    return floorDiv(a, kQuad) == floorDiv(c, kQuad);
  };
  return llvm::all_of(reads, [&](const Read &read) {
    return llvm::equal(read.conditions, reads[0].conditions, haveOneSign);
  });
}

} // namespace

bool TileCopy::startAsync(std::span<const Read> reads, const Dim &place, const Dim &isInTile) {
  if (!b.copiesAsync() || !agree(reads) ||
      typeOf(reads[0].value).getElement().bytes * kQuad != artifact::kDeviceAlignment ||
      resolveView(reads[0].value, reads[0].index).value.getDefiningOp())
    return false;
  auto [buffer, offset] = kernel.body.addressOf(reads[0].value, reads[0].index);
  for (int64_t i = 1; i < kQuad; ++i)
    if (kernel.body.addressOf(reads[i].value, reads[i].index).offset != offset + i)
      return false;
  if (!b.isAligned(buffer, offset, kQuad))
    return false;
  b.when({isInTile},
         [&] { b.copyAsync(tile.memory, place, buffer, offset, b.holds(reads[0].conditions)); });
  return isWaiting = true;
}

void TileCopy::start(Source source) {
  int64_t quadsPerRow = tile.columns / kQuad, count = tile.rows * quadsPerRow;
  for (int64_t first = 0; first < count; first += kernel.threads) {
    Dim quad = first + kernel.thread, isInTile = count - 1 - quad;
    Dim row = floorDiv(quad, quadsPerRow), column = mod(quad, quadsPerRow) * kQuad;
    std::vector<Read> reads;
    for (int64_t i = 0; i < kQuad; ++i)
      reads.push_back(source(row, column + i));
    if (startAsync(reads, tile.offsetOf(row, column), isInTile))
      continue;

    Held &entry = held.emplace_back(Held{tile.offsetOf(row, column), isInTile});
    for (int64_t i = 0; i < kQuad; ++i)
      entry.elements.emplace_back(b, b.constant(tile.memory.scalar, 0));
    auto fetch = [&](int64_t i) {
      entry.elements[i].set(kernel.body.valueAt(reads[i].value, reads[i].index, {}));
    };
    for (Read &read : reads)
      read.require(isInTile);
    if (agree(reads))
      b.when(reads[0].conditions,
             [&] { b.inQuads([&] { llvm::for_each(llvm::seq(kQuad), fetch); }); });
    else
      for (int64_t i = 0; i < kQuad; ++i)
        b.when(reads[i].conditions, [&] { fetch(i); });
  }
}

void TileCopy::finish() {
  for (const Held &entry : held)
    b.when({entry.isInTile}, [&] {
      b.storeShared(llvm::map_to_vector<kQuad>(entry.elements, std::mem_fn(&Register::get)),
                    tile.memory, entry.offset);
    });
  if (isWaiting)
    b.waitForCopies();
}

} // namespace opweave::gpu
