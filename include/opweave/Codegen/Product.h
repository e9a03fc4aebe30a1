#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave::codegen {

/// A matmul or a convolution as a batch of matrix products:
///   result[batch, row, column] = sum over tap and k of input[..] * weights[..]
/// A convolution's batches are its groups, its rows are pixels, and k is an input channel.
/// `depth` counts words of `wordLength` such channels, which a lane multiplies at once.
class Product {
public:
  explicit Product(mlir::Operation *contraction);

  Index resultIndex(const Dim &batch, const Dim &row, const Dim &column) const;
  weave::Read inputRead(const Dim &batch, const Dim &row, const Index &tap, const Dim &k) const;
  Index weightsIndex(const Dim &batch, const Dim &column, const Index &tap, const Dim &k) const;
  Dim flops() const { return 2 * batches * rows * columns * product(taps) * channels(); }
  Dim channels() const { return depth * wordLength; }

  mlir::Operation *op;
  /// The first is that of the sums.
  ElementType element, inputElement, weightsElement;
  int64_t wordLength;
  Dim batches, rows, columns, depth;
  Shape taps;

private:
  Shape batchShape, rowShape;
};

} // namespace opweave::codegen
