#pragma once

#include "opweave/Codegen/CPU.h"
#include "opweave/Codegen/Product.h"

namespace opweave::cpu {

/// How a product is cut up. A tile of the result stays in registers. A panel is the weights of a
/// tile's columns, and it is used a block of depth at a time, for a block of tiles.
struct ProductSchedule {
  int64_t lanes;
  /// Tiles have this many rows or one fewer, so that together they cover the rows exactly.
  int64_t tileRows;
  int64_t tileVectors;
  /// Divides the depth of a convolution, but need not divide a matmul's.
  Dim depthBlock;
  int64_t tilesPerBlock;
  int64_t panelsPerTask;

  int64_t panelWidth() const { return tileVectors * lanes; }
};

ProductSchedule scheduleProduct(const codegen::Product &product, const Target &target);

/// How many neighbouring pixels of a depthwise convolution are computed together.
int64_t scheduleDepthwise(weave::ConvOp conv, const Target &target);

} // namespace opweave::cpu
