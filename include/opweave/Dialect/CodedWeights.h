#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Support/HostTensor.h"

namespace opweave::weave {

/// On a fusion that decodes an operand of a matmul, until it moves into that one's kernel.
inline constexpr llvm::StringLiteral kDecoder = "weave.decoder";
inline bool isDecoded(mlir::Value value) {
  return value.getDefiningOp() && value.getDefiningOp()->hasAttr(kDecoder);
}

/// On the op that ends the decoding of weights in a fusion: their `bits` and their `block`.
inline constexpr llvm::StringLiteral kDecodes = "weave.decodes";
/// On a matmul whose input is coded too: the position of the fusion's input that is `inputSums`.
inline constexpr llvm::StringLiteral kInputSums = "weave.input_sums";

/// Signed codes of 2, 4 or 8 bits in an int32. Neighbouring codes lie in neighbouring bytes, so one
/// mask leaves four of them as a dot product takes them.
struct CodeWord {
  static constexpr int64_t kBytes = 4;

  int64_t length() const { return 8 * kBytes / bits; }
  int64_t lowestBitOf(int64_t position) const {
    return position % kBytes * 8 + position / kBytes * bits;
  }
  /// What makes the least code 0.
  int64_t bias() const { return int64_t{1} << (bits - 1); }

  int64_t bits;
};

/// The weights of a matmul that its kernel decodes, as `(code - zero) * scale`. The values are
/// arguments of the fusion, whose ops say the same to the interpreter.
struct CodedWeights {
  static std::optional<CodedWeights> of(mlir::Operation *contraction);

  /// Such as "int4 codes".
  std::string describe() const;
  int64_t wordsPerBlock() const { return llvm::divideCeilSigned(block, word.length()); }
  /// The float32 weights, if `scaleValues` were the scales. The constants must still be row-major.
  HostTensor decodeWith(const HostTensor &scaleValues, int64_t depth) const;

  CodeWord word;
  /// The steps of depth that share a scale: whole words, unless they are all the steps.
  int64_t block;
  /// [words of depth, columns], and [blocks, columns]. `zeros` may be null.
  mlir::Value words, scales, zeros;
  /// Null unless the input is int8 [rows..., blocks, block] times a scale for each block. The sums
  /// are those of each block's codes, times minus the word's bias.
  mlir::Value inputCodes, inputScales, inputSums;
};

} // namespace opweave::weave
