// A short transform is a product with a matrix. A longer one splits into two rounds of shorter ones
// (Cooley and Tukey), or with no small factor becomes a convolution (Bluestein).
#include "opweave/Operators/Fourier.h"

#include "opweave/Support/Error.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace opweave::ops {
namespace {

constexpr int64_t kMaxDirect = 64, kMaxLength = 1 << 22;

template <typename Function>
Complex both(Complex x, const Function &function) {
  return {function(x.real), function(x.imaginary)};
}

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/// The matrix of `exp(-2 pi i steps(row, column) / period)`.
Complex roots(Tensor like, int64_t rows, int64_t columns, int64_t period,
              const std::function<int64_t(int64_t, int64_t)> &steps) {
  std::vector<double> real, imaginary;
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column) {
      double angle = -2 * std::numbers::pi * static_cast<double>(steps(row, column) % period) /
                     static_cast<double>(period);
      real.push_back(std::cos(angle));
      imaginary.push_back(std::sin(angle));
    }
  auto matrix = [&](const std::vector<double> &values) {
    return like.graph().constant(HostTensor::of(like.element(), {rows, columns}, values));
  };
  return {matrix(real), matrix(imaginary)};
}

Complex byConvolution(Complex x, int64_t length) {
  auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  Complex chirp = roots(x.real, 1, length, 2 * length, [](int64_t, int64_t i) { return i * i; });
  Complex kernel = roots(x.real, 1, padded, 2 * length, [&](int64_t, int64_t i) {
    int64_t distance = std::min(i, padded - i);
    return -distance * distance;
  });
  x = both(x * chirp, [&](Tensor part) { return padAxis(part, 1, 0, padded - length); });
  x = fourier(fourier(x, false) * fourier(kernel, false), true);
  return both(x, [&](Tensor part) { return take(part, 1, 0, length); }) * chirp;
}

Complex transformRows(Complex x, int64_t length) {
  if (length <= kMaxDirect) {
    Complex w = roots(x.real, length, length, length, std::multiplies<>());
    return {matmul(x.real, w.real) - matmul(x.imaginary, w.imaginary),
            matmul(x.real, w.imaginary) + matmul(x.imaginary, w.real)};
  }
  int64_t factor = std::min(kMaxDirect, static_cast<int64_t>(std::sqrt(length)));
  while (length % factor != 0)
    --factor;
  if (factor == 1)
    return byConvolution(x, length);
  Shape split{x.real.size(0), factor, length / factor};
  x = both(x, [&](Tensor part) { return transposeMatrices(reshape(part, split)); });
  x = fourier(x, false) * roots(x.real, length / factor, factor, length, std::multiplies<>());
  return both(fourier(both(x, transposeMatrices), false), transposeMatrices);
}

} // namespace

Complex fourier(Complex x, bool isInverse) {
  Shape shape = x.real.shape();
  Dim length = x.real.size(-1);
  if (!length.isConstant() || length == 0 || length.constant() > kMaxLength)
    fail("the transform's length is {}, and must be fixed, from 1 to {}", length.str(), kMaxLength);
  if (isInverse) {
    // Swapping the parts before and after turns the transform around.
    Complex y = fourier({x.imaginary, x.real}, false);
    return {y.imaginary / y.real.likeSize(length), y.real / y.real.likeSize(length)};
  }
  x = transformRows(both(x, [](Tensor part) { return flatten(part, -1); }), length.constant());
  return both(x, [&](Tensor part) { return reshape(part, shape); });
}

} // namespace opweave::ops
