#pragma once

#include "TestModel.h"

/// The parts that random graphs are made of.
namespace opweave::test {

using Outputs = std::vector<ops::Tensor>;

inline const Sizes kFew{1, 2, 3}, kShort{1, 2, 3, 5, 7, 8, 9}, kTails{1, 7, 15, 16, 17, 31, 33, 67};

/// An input of `shape` that is sometimes stored with its axes in another order.
ops::Tensor stridedInput(ModelBuilder &m, const Shape &shape, ElementType type = kFloat32);
/// Its spatial sizes are mostly constant, as the kernels that stage lines of it need.
ops::Tensor smallImage(ModelBuilder &m, int64_t channels, int64_t axes,
                       ElementType type = kFloat32);
/// Weights along `axis` of `x`, ready to broadcast.
ops::Tensor perChannel(ModelBuilder &m, ops::Tensor x, int64_t axis);
/// Any of a bias, a scale, a residual and an activation.
ops::Tensor withEpilogue(ModelBuilder &m, ops::Tensor x, int64_t channelAxis);

/// No window spans more than 7 elements, or lies wholly in the padding.
ops::Window randomWindow(ModelBuilder &m, int64_t axes);
/// Keeps the image's size.
ops::Window sameWindow(int64_t size, int64_t axes);
/// These two add an epilogue.
ops::Tensor convolve(ModelBuilder &m, ops::Tensor x, int64_t groups, int64_t outputsPerGroup,
                     const ops::Window &window);
ops::Tensor pointwise(ModelBuilder &m, ops::Tensor x, int64_t channels);

ops::Tensor shuffleChannels(ops::Tensor x, int64_t axis, int64_t groups);

} // namespace opweave::test
