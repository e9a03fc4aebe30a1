#pragma once

#include "opweave/Operators/Tensor.h"

/// The meaning of each operator, written once for all front dialects. An axis may be negative.
namespace opweave::ops {

using Axes = std::vector<int64_t>;

// Pointwise.cpp

Tensor isNan(Tensor x);
Tensor sign(Tensor x);
Tensor power(Tensor base, Tensor exponent);
/// The remainder with the sign of the divisor.
Tensor floorMod(Tensor dividend, Tensor divisor);
Tensor relu(Tensor x);
Tensor leakyRelu(Tensor x, Tensor slope);
Tensor sigmoid(Tensor x);
Tensor hardSigmoid(Tensor x, double slope, double offset);
Tensor elu(Tensor x, double alpha);
Tensor softplus(Tensor x);
Tensor gelu(Tensor x);
Tensor geluTanh(Tensor x);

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
Tensor tile(Tensor x, const Shape &repeats);
/// `blockIsInner` tells whether a channel's block is its fastest part.
Tensor depthToSpace(Tensor x, int64_t block, bool blockIsInner);
Tensor spaceToDepth(Tensor x, int64_t block, bool blockIsInner);

// Indexing.cpp

enum class PadMode : uint8_t { Edge, Reflect, Wrap };

/// As Python's `x[start:end:step]` along one axis.
Tensor slice(Tensor x, int64_t axis, const Dim &start, const Dim &end, int64_t step = 1);
std::vector<Tensor> split(Tensor x, int64_t axis, const Shape &sizes);
Tensor concat(std::span<const Tensor> parts, int64_t axis);
/// A negative index counts from the end.
Tensor gather(Tensor x, Tensor indices, int64_t axis);
Tensor pad(Tensor x, const Shape &before, const Shape &after, Tensor fill);
Tensor pad(Tensor x, const Shape &before, const Shape &after, PadMode mode);

// Reductions.cpp: the reduced axes keep a size of 1.

Axes axesFrom(int64_t first, int64_t rank);
Tensor reduce(weave::Function function, Tensor x, const Axes &axes);
Tensor sum(Tensor x, const Axes &axes);
Tensor mean(Tensor x, const Axes &axes);
/// The first or last position of the `Min` or `Max`.
Tensor argExtreme(weave::Function function, Tensor x, int64_t axis, bool takesLast);
Tensor softmax(Tensor x, const Axes &axes);
Tensor logSoftmax(Tensor x, const Axes &axes);

struct Standardized {
  Tensor values, mean, inverseDeviation;
};
Standardized standardize(Tensor x, const Axes &axes, double epsilon);
/// The other operands are vectors along axis 1.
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
/// `weights` are [outputs, inputs of a group, taps...].
Tensor conv(Tensor x, Tensor weights, int64_t groups, const Window &window);
Tensor maxPool(Tensor x, const Window &window);
Tensor averagePool(Tensor x, const Window &window, bool countsPadding);

// Matmul.cpp

/// As NumPy's.
Tensor matmul(Tensor a, Tensor b);

} // namespace opweave::ops
