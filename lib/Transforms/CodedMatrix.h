#pragma once

#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Operators/Library.h"

namespace opweave {

/// A constant matrix that is `(code - zero) * scale`, with its codes in as few bits as they need.
struct CodedMatrix {
  /// Empty unless `matrix` is computed so, from codes of a byte at most. The words run along
  /// `axis`. A matmul needs whole words in a block, and a scale for each column.
  static std::optional<CodedMatrix> of(mlir::Value matrix, int64_t axis, bool isForMatmul);

  /// The elements, from tensors that are laid out like the three below.
  ops::Tensor decode(ops::Tensor wordsOf, ops::Tensor scalesOf, ops::Optional zerosOf) const;

  int64_t axis, length;
  weave::CodeWord word;
  /// The elements along each axis that share a scale and a zero.
  std::array<int64_t, 2> block;
  HostTensor words, scales;
  std::optional<HostTensor> zeros;
};

} // namespace opweave
