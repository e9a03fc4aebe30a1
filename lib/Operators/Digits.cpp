#include "opweave/Operators/Digits.h"

namespace opweave::ops {
namespace {

/// What each digit counts for, along the axis after `axis`.
Tensor placeValues(Tensor x, int64_t axis, int64_t radix, int64_t count) {
  std::vector<int64_t> powers{1};
  while (std::ssize(powers) < count)
    powers.push_back(powers.back() * radix);
  return alongAxis(x.graph().vector(kInt64, powers), axis + 1, x.rank() + 1);
}

} // namespace

Tensor joinDigits(Tensor digits, int64_t axis, int64_t radix, int64_t count) {
  axis = digits.axis(axis);
  Shape shape = digits.shape();
  shape[axis] = ceilDiv(shape[axis], count);
  digits = padAxis(cast(digits, kInt64), axis, 0, shape[axis] * count - digits.size(axis));
  shape.insert(shape.begin() + axis + 1, count);
  Tensor terms = reshape(digits, shape) * placeValues(digits, axis, radix, count);
  return squeeze(sum(terms, {axis + 1}), {axis + 1});
}

Tensor splitDigits(Tensor numbers, int64_t axis, int64_t radix, int64_t count) {
  axis = numbers.axis(axis);
  Shape shape = numbers.shape();
  shape[axis] = shape[axis] * count;
  Tensor shifted =
      unsqueeze(cast(numbers, kInt64), {axis + 1}) / placeValues(numbers, axis, radix, count);
  return reshape(shifted % shifted.likeSize(radix), shape);
}

} // namespace opweave::ops
