#include "Layers.h"

namespace opweave::test {

using namespace ops;

Tensor stridedInput(ModelBuilder &m, const Shape &shape, ElementType type) {
  Axes order = m.oneIn(3) ? m.permutation(std::ssize(shape)) : identityOrder(std::ssize(shape));
  return transpose(m.input(unpermute(shape, order), type), order);
}

Tensor withEpilogue(ModelBuilder &m, Tensor x, int64_t channelAxis) {
  if (m.oneIn(2))
    x = x + perChannel(m, x, channelAxis);
  if (m.oneIn(3))
    x = x * perChannel(m, x, channelAxis);
  if (m.oneIn(2) && llvm::all_of(x.shape(), [](const Dim &size) {
        return size.isConstant() || (size.asAtom() && size.asAtom()->isLeaf());
      }))
    x = x + stridedInput(m, x.shape(), x.element());
  return m.oneIn(2) ? relu(x) : x;
}

Window randomWindow(ModelBuilder &m, int64_t axes) {
  Window window;
  for (int64_t axis = 0; axis < axes; ++axis) {
    int64_t size = m.pick(axes == 3 ? kFew : Sizes{1, 2, 3, 3, 5, 7});
    window.sizes.push_back(size);
    window.strides.push_back(m.pick({1, 1, 2, 3}));
    window.dilations.push_back(size <= 3 ? m.pick({1, 1, 2, 3}) : 1);
    window.before.emplace_back(m.between(0, size / 2));
    window.after.emplace_back(m.between(0, size / 2));
  }
  return window;
}

Tensor convolve(ModelBuilder &m, Tensor x, int64_t groups, int64_t outputsPerGroup,
                const Window &window) {
  Shape filter{groups * outputsPerGroup, floorDiv(x.size(1), groups)};
  llvm::append_range(filter, window.sizes);
  return withEpilogue(m, conv(x, m.weights(filter, x.element()), groups, window), 1);
}

Window sameWindow(int64_t size, int64_t axes) {
  return {Sizes(axes, size), Sizes(axes, 1), Sizes(axes, 1), Shape(axes, size / 2),
          Shape(axes, size / 2)};
}

Tensor perChannel(ModelBuilder &m, Tensor x, int64_t axis) {
  return alongAxis(m.weights({x.size(axis)}, x.element()), axis, x.rank());
}

Tensor pointwise(ModelBuilder &m, Tensor x, int64_t channels) {
  return convolve(m, x, 1, channels, sameWindow(1, x.rank() - 2));
}

Tensor smallImage(ModelBuilder &m, int64_t channels, int64_t axes, ElementType type) {
  Shape shape{m.size(kFew), channels};
  for (int64_t axis = 0; axis < axes; ++axis) {
    Sizes sizes = axes < 3 && axis == axes - 1 ? Sizes{7, 8, 17, 29} : Sizes{7, 9};
    shape.push_back(m.oneIn(4) ? m.size(sizes) : m.pick(sizes));
  }
  return stridedInput(m, shape, type);
}

Tensor shuffleChannels(Tensor x, int64_t axis, int64_t groups) {
  Shape split = x.shape();
  split[axis] = floorDiv(split[axis], groups);
  split.insert(split.begin() + axis, groups);
  Axes order = identityOrder(x.rank() + 1);
  std::swap(order[axis], order[axis + 1]);
  return reshape(transpose(reshape(x, split), order), x.shape());
}

} // namespace opweave::test
