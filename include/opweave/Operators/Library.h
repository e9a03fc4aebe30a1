#pragma once

#include "opweave/Operators/Tensor.h"

/// The meaning of each operator, written once for all front dialects. An axis may be negative.
namespace opweave::ops {

using Axes = std::vector<int64_t>;
using Optional = std::optional<Tensor>;

// Pointwise.cpp

Tensor isNan(Tensor x);
Tensor isInfinite(Tensor x, bool positive, bool negative);
Tensor sign(Tensor x);
Tensor clamp(Tensor x, Tensor low, Tensor high);
Tensor truncate(Tensor x);
Tensor roundAwayFromZero(Tensor x);
Tensor power(Tensor base, Tensor exponent);
/// The remainder with the sign of the divisor.
Tensor floorMod(Tensor dividend, Tensor divisor);
Tensor relu(Tensor x);
Tensor leakyRelu(Tensor x, Tensor slope);
Tensor sigmoid(Tensor x);
Tensor hardSigmoid(Tensor x, Tensor slope, Tensor offset);
Tensor elu(Tensor x, Tensor alpha);
Tensor softplus(Tensor x);
Tensor softsign(Tensor x);
Tensor gelu(Tensor x);
Tensor geluTanh(Tensor x);

// Transcendental.cpp: each keeps its relative accuracy near zero.

Tensor log1p(Tensor x);
Tensor expm1(Tensor x);
Tensor tan(Tensor x);
Tensor asin(Tensor x);
Tensor acos(Tensor x);
Tensor atan2(Tensor y, Tensor x);
Tensor sinh(Tensor x);
Tensor cosh(Tensor x);
Tensor asinh(Tensor x);
Tensor acosh(Tensor x);
Tensor atanh(Tensor x);

// Shapes.cpp

/// The shape that both broadcast to.
Shape broadcastShapes(const Shape &lhs, const Shape &rhs);
Tensor broadcastTo(Tensor x, const Shape &shape);
/// Gives `x` the type of `shape`, whose sizes must equal its own at run time.
Tensor conform(Tensor x, const Shape &shape);
Tensor reshape(Tensor x, const Shape &shape);
Tensor squeeze(Tensor x, const Axes &axes);
/// `axes` are those of the result.
Tensor unsqueeze(Tensor x, const Axes &axes);
/// A matrix whose rows span the axes from `axis` on.
Tensor flatten(Tensor x, int64_t axis);
/// A vector laid along `axis` of a tensor of rank `rank`, ready to broadcast.
Tensor alongAxis(Tensor vector, int64_t axis, int64_t rank);
Tensor transpose(Tensor x, const Axes &order);
Tensor transposeMatrices(Tensor x);
Tensor moveAxis(Tensor x, int64_t from, int64_t to);
/// The three axes before, at and after `axis`.
Tensor aroundAxis(Tensor x, int64_t axis);
/// The same tensor, but in memory: for one that is read many times and out of order.
Tensor materialize(Tensor x);
/// Each element's position along `axis`, ready to broadcast.
Tensor positionsAlong(Tensor x, int64_t axis);
Tensor tile(Tensor x, const Shape &repeats);
/// `blockIsInner` tells whether a channel's block is its fastest part.
Tensor depthToSpace(Tensor x, int64_t block, bool blockIsInner);
Tensor spaceToDepth(Tensor x, int64_t block, bool blockIsInner);

// Indexing.cpp

enum class PadMode : uint8_t { Edge, Reflect, Wrap, Symmetric };

/// As Python's `x[start:end:step]` along one axis.
Tensor slice(Tensor x, int64_t axis, const Dim &start, const Dim &end, int64_t step = 1);
/// The elements `start + i * step`, which must exist.
Tensor take(Tensor x, int64_t axis, const Dim &start, const Dim &count, int64_t step = 1);
Tensor flip(Tensor x, int64_t axis);
/// Puts `factor - 1` zeros between neighbours.
Tensor dilate(Tensor x, int64_t axis, int64_t factor);
/// With zeros. A negative amount crops.
Tensor padAxis(Tensor x, int64_t axis, const Dim &before, const Dim &after);
std::vector<Tensor> split(Tensor x, int64_t axis, const Shape &sizes);
Tensor concat(std::span<const Tensor> parts, int64_t axis);
/// Joins them along a new axis.
Tensor stack(std::vector<Tensor> parts, int64_t axis);
Tensor pad(Tensor x, const Shape &before, const Shape &after, Tensor fill);
Tensor pad(Tensor x, const Shape &before, const Shape &after, PadMode mode);

// Lookups.cpp: a negative index counts from the end.

/// An index out of range fails the run.
Tensor gather(Tensor x, Tensor indices, int64_t axis);
/// `positions` are int64, and must be in range.
Tensor gatherAt(Tensor x, Tensor positions, int64_t axis);
/// These three clamp an index that is out of range.
Tensor gatherClamped(Tensor x, Tensor indices, int64_t axis);
Tensor gatherElements(Tensor x, Tensor indices, int64_t axis);
Tensor gatherNd(Tensor x, Tensor indices, int64_t batchRank);
/// These three skip an index that is out of range. `positions` are int64, and not wrapped.
Tensor scatterAt(Tensor x, Tensor positions, Tensor updates, int64_t axis, bool adds = false);
Tensor scatterElements(Tensor x, Tensor indices, Tensor updates, int64_t axis);
Tensor scatterNd(Tensor x, Tensor indices, Tensor updates);
/// `indices` have a size of 1 along `axis`.
Tensor oneHot(Tensor indices, int64_t axis, const Dim &depth, Tensor off, Tensor on);
/// Reverses the first `lengths` elements of each line.
Tensor reversePrefixes(Tensor x, Tensor lengths, int64_t axis);

// Strided.cpp: tensors within a flat buffer, whose sizes are constant.

struct Placement {
  int64_t offset = 0;
  std::vector<int64_t> sizes, strides;

  /// The number of elements from the buffer's start to just past the last one.
  int64_t end() const;
};

/// The buffer's bytes as elements of `type`, padded with zeros to a whole one.
Tensor reinterpret(Tensor buffer, ElementType type);
Tensor readStrided(Tensor buffer, const Placement &placement);
/// The buffer after `value` is written into it.
Tensor writeStrided(Tensor buffer, const Placement &placement, Tensor value);

// Ordering.cpp

Tensor cumulative(weave::Function function, Tensor x, int64_t axis, bool reverse, bool exclusive);
/// The values and their positions, best first. NaN is the largest, and earlier positions win ties.
std::pair<Tensor, Tensor> topK(Tensor x, int64_t axis, const Dim &count, bool largest);
/// The count, and a row of coordinates for each element. Rows past the count are zero.
std::pair<Tensor, Tensor> nonZeroCoordinates(Tensor x);

// Reductions.cpp: the reduced axes keep a size of 1.

Axes axesFrom(int64_t first, int64_t rank);
Tensor reduce(weave::Function function, Tensor x, const Axes &axes);
Tensor sum(Tensor x, const Axes &axes);
Tensor mean(Tensor x, const Axes &axes);
Tensor euclideanNorm(Tensor x, const Axes &axes);
Tensor logSumExp(Tensor x, const Axes &axes);
/// The row-major position of each element within `axes`, ready to broadcast.
Tensor positionsWithin(Tensor x, const Axes &axes);
/// The first or last such position of the `Min` or `Max`.
Tensor argExtreme(weave::Function function, Tensor x, const Axes &axes, bool takesLast);
Tensor hardmax(Tensor x, int64_t axis);
Tensor softmax(Tensor x, const Axes &axes);
Tensor logSoftmax(Tensor x, const Axes &axes);

struct Standardized {
  Tensor values, mean, variance, inverseDeviation;
};
Standardized standardize(Tensor x, const Axes &axes, double epsilon);
/// `x / (bias + alpha * mean of squares)^beta`, over `size` channels or `size` by `size` pixels.
Tensor localResponseNorm(Tensor x, bool acrossChannels, int64_t size, double alpha, double beta,
                         double bias);
/// The other operands broadcast.
Tensor batchNorm(Tensor x, Tensor scale, Tensor bias, Tensor mean, Tensor variance, double epsilon);

// Windows.cpp

/// Sliding windows over the axes from 2 on.
struct Window {
  std::vector<int64_t> sizes, strides, dilations;
  Shape before, after;
  /// Whether a window that reaches past the padding counts, if it starts before that padding.
  bool roundsUp = false;

  /// Throws unless there is a valid entry for each of those axes.
  void check(Tensor x) const;
  /// Pads so that there is a window for each stride.
  void padToSame(Tensor x, bool oddElementGoesFirst);
};

Tensor padSpatial(Tensor x, Shape before, Shape after, Tensor fill);
/// [..., windows..., taps...]
Tensor windowsOf(Tensor x, const Window &window, Tensor fill);
/// `weights` are [outputs, inputs of a group, taps...].
Tensor conv(Tensor x, Tensor weights, int64_t groups, const Window &window);
/// The gradient of `conv` with respect to its input, whose spatial sizes are `sizes`.
Tensor convTransposed(Tensor x, Tensor weights, int64_t groups, const Window &window,
                      const Shape &sizes);
Tensor sumPool(Tensor x, const Window &window);
Tensor maxPool(Tensor x, const Window &window);
/// The row-major position in all of `x` of each window's first maximum.
Tensor maxPoolPositions(Tensor x, const Window &window);
Tensor averagePool(Tensor x, const Window &window, bool countsPadding);

// Matmul.cpp

/// As NumPy's.
Tensor matmul(Tensor a, Tensor b);
/// `alpha * a * b + beta * c`. A transpose swaps the last two axes.
Tensor gemm(Tensor a, bool transposesA, Tensor b, bool transposesB, double alpha, Optional c,
            double beta);

// Quantization.cpp

/// Rounds ties to even, and saturates.
Tensor quantize(Tensor x, Tensor scale, Optional zeroPoint, ElementType type);
Tensor dequantize(Tensor x, Tensor scale, Optional zeroPoint);
/// The scale and zero point that cover `x` and 0.
std::pair<Tensor, Tensor> chooseQuantization(Tensor x, ElementType type);
/// Exact int32 products of 8-bit operands.
Tensor integerMatmul(Tensor a, Optional aZero, Tensor b, Optional bZero);
Tensor integerConv(Tensor x, Optional xZero, Tensor weights, Optional weightsZero, int64_t groups,
                   const Window &window);

// Sampling.cpp

/// Output position i reads the input at `(i - outputOffset) / scale - inputOffset`.
struct AxisSampling {
  double scale, inputOffset = 0.5, outputOffset = -0.5;
};

/// Positions are clamped to the input. Without `isLinear` it takes the nearest, ties up.
Tensor resample(Tensor x, std::span<const int64_t> sizes, std::span<const AxisSampling> axes,
                bool isLinear);

struct RoiAlignment {
  int64_t height, width;
  double scaleY, scaleX, inputOffset, outputOffset, outsideValue;
  int64_t minSamples, maxSamples;
  bool isLinear, takesMax, alignsCorners;
};

/// `regions` has rows of x1, y1, x2, y2.
Tensor roiAlign(Tensor x, Tensor regions, Tensor batchIndices, const RoiAlignment &options);
/// `regions` has rows of batch, x1, y1, x2, y2, inclusive.
Tensor roiMaxPool(Tensor x, Tensor regions, double scale, int64_t height, int64_t width);

// Recurrent.cpp

using Activation = std::function<Tensor(Tensor)>;

/// In ONNX's layouts.
struct Recurrence {
  enum class Direction : uint8_t { Forward, Backward, Both };

  Tensor input, weights, recurrence;
  Optional bias, hidden, lengths;
  /// Those of the forward direction first.
  std::vector<Activation> activations;
  Direction direction;
};

/// Each returns all hidden states and the last. `lstm` adds the last cell state.
std::vector<Tensor> rnn(const Recurrence &layer);
std::vector<Tensor> gru(const Recurrence &layer, bool linearBeforeReset);
std::vector<Tensor> lstm(const Recurrence &layer, Optional cell, Optional peepholes,
                         bool couplesInputAndForget);

// Random.cpp

/// Philox 4x32-10. `state` is four words of counter and two of key. Returns words and the next
/// state.
std::pair<Tensor, Tensor> philox(Tensor state, const Shape &shape);

// Gradients.cpp

/// Reverse-mode differentiation: the gradient, for each of `variables`, of the sum of
/// `outputs[i] * seeds[i]`.
std::vector<Tensor> gradients(std::span<const Tensor> outputs, std::span<const Tensor> seeds,
                              std::span<const Tensor> variables);

} // namespace opweave::ops
