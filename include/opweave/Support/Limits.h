#pragma once

#include "opweave/Support/Error.h"

#include <cstdint>

/// What a model may ask of the compiler, so that a small file cannot take all time or memory.
/// docs/limits.md lists them. A tensor's own two, its rank and its size, are in HostTensor.h.
namespace opweave::limits {

/// In one graph, and in all once functions are expanded.
inline constexpr int64_t kNodes = 1 << 20;
/// Of what expanding an ONNX model's functions copies.
inline constexpr int64_t kFunctionBytes = 1 << 30;
/// Lowering may build this many ops, and so many more for each node.
inline constexpr int64_t kOps = 1 << 20, kOpsPerNode = 64;

// Nesting
inline constexpr int kGraphDepth = 64;
inline constexpr size_t kTfliteDepth = 16;
inline constexpr int kFunctionDepth = 64;
inline constexpr int kMeaningDepth = 16;
inline constexpr size_t kJsonDepth = 64;
inline constexpr int kFormulaDepth = 128;

inline constexpr size_t kFormulaLength = 2000;
inline constexpr size_t kNpyHeaderBytes = 1 << 16;

// Open sizes
/// Of a tensor whose elements are followed as sizes.
inline constexpr int64_t kSizeElements = 4096;
inline constexpr size_t kSizeTextLength = 1 << 16;
inline constexpr size_t kSizeTerms = 4096, kSizeDegree = 64;
/// What a `Dim` throws past those.
class LongSize : public Error {
public:
  LongSize()
      : Error("the formula for an open size has grown past the limit; fix the model's sizes with "
              "--shape or --dim") {}
};

// Constants
/// Of a JSON constant that one number fills.
inline constexpr int64_t kFilledBytes = int64_t{1} << 32;
/// Of the dense form of a TFLite model's sparse tensor.
inline constexpr int64_t kSparseBytes = int64_t{1} << 31;
/// In a matmul or a convolution that is evaluated at compile time from `sourceBytes` of constants.
constexpr int64_t foldedProducts(int64_t sourceBytes) {
  return (int64_t{1} << 33) + 32 * sourceBytes;
}
/// Of what is computed at compile time from `sourceBytes` of constants.
constexpr int64_t foldedBytes(int64_t sourceBytes) { return (int64_t{1} << 30) + 32 * sourceBytes; }

// Unrolling. What is longer stays a loop.
inline constexpr int64_t kUnrolledTurns = 8, kUnrolledTurnsWithSequences = 256;
inline constexpr int64_t kUnrolledSteps = 4096;

inline void checkNodeCount(int64_t count) {
  if (count > kNodes)
    fail("it has more than {} nodes, which is the limit; split the model", kNodes);
}

} // namespace opweave::limits
