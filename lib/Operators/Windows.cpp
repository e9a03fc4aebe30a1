// Convolution and pooling.
#include "opweave/Dialect/Functions.h"
#include "opweave/Operators/Library.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

constexpr int64_t kMaxRepeatedChannels = 8;

using weave::Function;

Dim spanOf(const Window &window, size_t i) {
  return Dim(window.sizes[i] - 1) * window.dilations[i] + 1;
}

/// Reduces each window of `x`. `fill` stands in the padding, and nothing past it counts.
Tensor pool(Function function, Tensor x, const Window &window, Tensor fill) {
  Shape overhang(window.sizes.size());
  for (size_t i = 0; window.roundsUp && i < overhang.size(); ++i) {
    Dim start = window.before[i] + x.shape()[2 + i], whole = start + window.after[i];
    Dim count = min(ceilDiv(whole - spanOf(window, i), window.strides[i]) + 1,
                    ceilDiv(start, window.strides[i]));
    overhang[i] = (count - 1) * window.strides[i] + spanOf(window, i) - whole;
  }
  Window beyond{window.sizes, window.strides, window.dilations, Shape(overhang.size()), overhang};
  Tensor windows = windowsOf(padSpatial(x, window.before, window.after, fill), beyond,
                             x.graph().constant(weave::identityOf(function, x.element())));
  Axes taps = axesFrom(x.rank(), windows.rank());
  return squeeze(reduce(function, windows, taps), taps);
}

} // namespace

void Window::check(Tensor x) const {
  if (x.rank() < 3)
    fail("the input {} has no spatial axis", x.type().describe());
  for (size_t count : {sizes.size(), strides.size(), dilations.size(), before.size(), after.size()})
    if (static_cast<int64_t>(count) != x.rank() - 2)
      fail("the kernel, strides, dilations and pads must each cover the {} spatial axes of {}",
           x.rank() - 2, x.type().describe());
  if (llvm::any_of(llvm::concat<const int64_t>(sizes, strides, dilations),
                   [](int64_t value) { return value < 1; }))
    fail("the kernel [{}], strides [{}] and dilations [{}] must be positive",
         fmt::join(sizes, ", "), fmt::join(strides, ", "), fmt::join(dilations, ", "));
}

void Window::padToSame(Tensor x, bool oddElementGoesFirst) {
  check(x);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim &size = x.shape()[2 + i];
    Dim total = max((ceilDiv(size, strides[i]) - 1) * strides[i] + spanOf(*this, i) - size, 0);
    before[i] = floorDiv(total + oddElementGoesFirst, 2);
    after[i] = total - before[i];
  }
}

Tensor padSpatial(Tensor x, Shape before, Shape after, Tensor fill) {
  before.insert(before.begin(), 2, 0);
  after.insert(after.begin(), 2, 0);
  return pad(x, before, after, fill);
}

Tensor conv(Tensor x, Tensor weights, int64_t groups, const Window &window) {
  window.check(x);
  Shape filter = weights.shape(), shape = x.shape();
  if (groups < 1 || mod(filter[0], groups) != 0)
    fail("{} groups do not divide {} output channels", groups, filter[0].str());
  filter[0] = floorDiv(filter[0], groups);
  filter.insert(filter.begin(), groups);
  if (!shape[1].isConstant())
    shape[1] = filter[0] * filter[2];
  // A few filters for each channel would leave most lanes idle, so each gets a copy of its channel.
  if (groups > 1 && filter[2] == 1 && shape[1] == groups && filter[1].isConstant() &&
      filter[1].constant() > 1 && filter[1].constant() <= kMaxRepeatedChannels)
    return conv(repeat(conform(x, shape), 1, filter[1].constant()), weights,
                groups * filter[1].constant(), window);
  return x.graph().create<weave::ConvOp>(x.type(), conform(x, shape).value(),
                                         reshape(weights, filter).value(), window.strides,
                                         window.dilations, window.before, window.after);
}

Tensor windowsOf(Tensor x, const Window &window, Tensor fill) {
  window.check(x);
  return x.graph().create<weave::WindowOp>(x.type(),
                                           padSpatial(x, window.before, window.after, fill).value(),
                                           window.sizes, window.strides, window.dilations);
}

Tensor sumPool(Tensor x, const Window &window) {
  window.check(x);
  return pool(Function::Add, x, window, x.like(0));
}

Tensor maxPoolPositions(Tensor x, const Window &window) {
  Tensor values =
      windowsOf(x, window, x.graph().constant(weave::identityOf(Function::Max, x.element())));
  Tensor all = positionsWithin(x, axesFrom(0, x.rank())), none = all.likeSize(product(x.shape()));
  Axes taps = axesFrom(x.rank(), values.rank());
  Tensor isLargest = equal(values, reduce(Function::Max, values, taps)) | isNan(values);
  return squeeze(reduce(Function::Min, where(isLargest, windowsOf(all, window, none), none), taps),
                 taps);
}

Tensor maxPool(Tensor x, const Window &window) {
  window.check(x);
  return pool(Function::Max, x, window,
              x.graph().constant(weave::identityOf(Function::Max, x.element())));
}

Tensor averagePool(Tensor x, const Window &window, bool countsPadding) {
  window.check(x);
  Shape image = x.shape();
  image[0] = image[1] = 1;
  Tensor counts = pool(Function::Add, broadcastTo(x.like(1), image), window, x.like(countsPadding));
  return sumPool(x, window) / counts;
}

} // namespace opweave::ops
