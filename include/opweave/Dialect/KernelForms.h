#pragma once

#include "opweave/Dialect/Weave.h"

/// The forms that a fusion with a contraction can take. Passes make them, and skeletons find them.
namespace opweave::weave {

/// Its inputs and then its results.
llvm::SmallVector<mlir::Value> buffersOf(FusionOp fusion);
/// In bytes, once memory is planned. Empty for what lies elsewhere.
std::optional<Dim> workspaceOffsetOf(mlir::Value value);
/// Whether `value` is sure to start a multiple of `bytes` into its block of memory.
inline bool startsAligned(mlir::Value value, int64_t bytes) {
  return mod(workspaceOffsetOf(value).value_or(0), bytes) == 0;
}

/// The loops that a fusion needs, on any target.
enum class Skeleton : uint8_t { Rows, Sequential, Product, Depthwise, Attention };
Skeleton skeletonOf(FusionOp fusion);

/// On a convolution that its kernel computes by Winograd's method: the outputs of a tile, down and
/// across. It changes how the result is computed, and not what it means.
inline constexpr llvm::StringLiteral kWinogradTile = "weave.winograd";
inline bool isWinograd(mlir::Operation *op) { return op && op->hasAttr(kWinogradTile); }

/// On a float32 contraction of integers, whose sums are exact as long as it is computed directly.
inline constexpr llvm::StringLiteral kExactSums = "weave.exact";
/// On a contraction whose model permits float16 arithmetic. A reader says so in the metadata of the
/// node's location, which is all that lowering keeps of a node.
inline constexpr llvm::StringLiteral kAllowsHalf = "weave.allows_half";
/// Whether `contraction` is of plain float32, so that a rewrite may change how it rounds.
inline bool mayRound(mlir::Operation *contraction) {
  return typeOf(contraction->getResult(0)).getElement() == kFloat32 && !widens(contraction) &&
         !contraction->hasAttr(kExactSums);
}

/// Whether the root of `fusion` works through an axis in order.
bool isSequential(FusionOp fusion);
bool isDepthwise(mlir::Operation *contraction);
/// Of its input and of its result: the axis that it sums over, and that of its columns.
int64_t channelAxisOf(mlir::Operation *contraction);
/// Whether each pixel of the result reads just the same pixel of the input.
bool isPointwise(ConvOp conv);
bool isStrided(ConvOp conv);

/// Whether the kernel computes the input of `contraction`, and does not just view an argument.
bool hasStagedInput(mlir::Operation *contraction);

/// The first of two contractions in `fusion`, or null.
mlir::Operation *feederOf(FusionOp fusion);

struct Store {
  unsigned result;
  /// Has the contraction's shape.
  mlir::Value value;
  /// Where in the result it goes.
  Index index;
};

/// If `root` only rearranges a concat of pieces of `shape`: where each piece's element at `index`
/// goes. Otherwise empty.
std::vector<Store> storesOfPieces(mlir::Value root, const Shape &shape, const Index &index);

/// All that `fusion` stores for the element of its contraction, or its result, at `index`.
std::vector<Store> storesAt(FusionOp fusion, const Index &index);

/// `softmax(f(queries x keys)) x values`, where `f` is elementwise and may read masks.
struct Attention {
  /// Matches by the elements that are read, so reshapes between the steps do not matter.
  static std::optional<Attention> endingIn(mlir::Operation *op);

  /// `pattern`, which is in the variables of `weightsIndex`, with `index` for those.
  Index at(const Index &pattern, const Index &index) const;
  /// The index into `scores`, or into the result of `scoring`, for one into the weights that
  /// `mixing` reads.
  Index inScores(const Index &index) const { return at(scoresIndex, index); }
  Index inScoring(const Index &index) const { return at(scoringIndex, index); }
  /// The same for the keys, at a step of their depth.
  Index inKeys(const Index &index, const Dim &step) const;
  /// Whether the depth of the keys and the width of the values are fixed, and at most `size`.
  bool hasHeadsUpTo(int64_t size) const;

  MatmulOp scoring, mixing;
  /// The input of the softmax.
  mlir::Value scores;
  /// Whether weights that are NaN, as in a row with every key masked, become zeros.
  bool zeroesNan = false;

  Index weightsIndex, scoresIndex, scoringIndex;
};

} // namespace opweave::weave
