// A short transform is a product with a matrix. A longer one splits into two rounds of shorter ones
// (Cooley and Tukey), or with no small factor becomes a convolution (Bluestein). So does one
// of open length, whose convolution is a loop of radix-2 passes (Stockham).
#include "opweave/Operators/Fourier.h"

#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Measures.h"

#include <cmath>
#include <numbers>

namespace opweave::ops {
namespace {

constexpr int64_t kMaxDirect = 64, kMaxLength = 1 << 22, kMaxPasses = 24;

template <typename Function>
Complex both(Complex x, const Function &function) {
  return {function(x.real), function(x.imaginary)};
}

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

Complex swapped(Complex x) { return {x.imaginary, x.real}; }

/// `exp(-2 pi i steps / period)`, in the type of `like`.
Complex roots(Tensor like, Tensor steps, const Dim &period) {
  Tensor whole = steps.likeSize(period);
  Tensor angle = cast(steps % whole, kFloat64) * (-2 * std::numbers::pi) / cast(whole, kFloat64);
  return {cast(cos(angle), like.element()), cast(sin(angle), like.element())};
}

/// The matrix of those whose steps are the product of row and column.
Complex rootMatrix(Tensor like, int64_t rows, int64_t columns, int64_t period) {
  Graph &graph = like.graph();
  return roots(like, unsqueeze(graph.iota(rows), {1}) * graph.iota(columns), period);
}

/// Transforms rows whose length is 2 to the power of `passes`.
Complex byPasses(Complex x, Tensor passes) {
  Graph &graph = passes.graph();
  Tensor position = graph.iota(x.real.size(1)), half = graph.size(x.real.size(1)) >> 1;
  Complex table = roots(x.real, position, x.real.size(1));
  Tensors y =
      loop(graph, passes, {}, {x.real, x.imaginary}, [&](Tensor pass, const Tensors &parts) {
        auto pick = [](Complex from, Tensor at) {
          return both(from, [&](Tensor part) { return gatherAt(part, at, -1); });
        };
        Tensor done = 1 << pass,
               source = (position >> (pass + 1) << pass) + (position & (done - 1));
        Complex even = pick({parts[0], parts[1]}, source);
        Complex odd = pick({parts[0], parts[1]}, source + half) *
                      pick(table, (position & (done * 2 - 1)) * (half >> pass));
        return Turn{{}, {even.real + odd.real, even.imaginary + odd.imaginary}};
      });
  return {y[0], y[1]};
}

Complex byConvolution(Complex x) {
  Graph &graph = x.real.graph();
  Dim length = x.real.size(1);
  Tensor passes = reshape(
      sum(cast((1 << graph.iota(kMaxPasses)) < graph.size(2 * length - 1), kInt64), {0}), {});
  Dim padded = measure(1 << passes);
  auto transform = [&](Complex rows) {
    return padded.isConstant() ? fourier(rows, false) : byPasses(rows, passes);
  };
  Tensor position = graph.iota(length), wide = unsqueeze(graph.iota(padded), {0});
  Tensor distance = minimum(wide, graph.size(padded) - wide);
  Complex chirp = roots(x.real, position * position, 2 * length);
  Complex kernel = roots(x.real, -distance * distance, 2 * length);
  x = both(x * chirp, [&](Tensor part) { return padAxis(part, 1, 0, padded - length); });
  x = swapped(transform(swapped(transform(x) * transform(kernel))));
  return both(x, [&](Tensor part) { return take(part, 1, 0, length) / part.likeSize(padded); }) *
         chirp;
}

/// Takes [..., radix, length].
Complex joinParts(Complex x, int64_t radix, int64_t length) {
  x = x * rootMatrix(x.real, radix, length, radix * length);
  return both(fourier(both(x, transposeMatrices), false), transposeMatrices);
}

Complex transformRows(Complex x, int64_t length) {
  if (length <= kMaxDirect) {
    Complex w = rootMatrix(x.real, length, length, length);
    return {matmul(x.real, w.real) - matmul(x.imaginary, w.imaginary),
            matmul(x.real, w.imaginary) + matmul(x.imaginary, w.real)};
  }
  int64_t factor = std::min(kMaxDirect, static_cast<int64_t>(std::sqrt(length)));
  while (length % factor != 0)
    --factor;
  if (factor == 1)
    return byConvolution(x);
  Shape split{x.real.size(0), factor, length / factor};
  x = both(x, [&](Tensor part) { return transposeMatrices(reshape(part, split)); });
  return joinParts(fourier(x, false), length / factor, factor);
}

} // namespace

Complex fourier(Complex x, bool isInverse) {
  Shape shape = x.real.shape();
  Dim length = x.real.size(-1);
  for (const Dim &margin : {length - 1, kMaxLength - length})
    x.real.graph().require(margin,
                           fmt::format("the transform's length is {}, and must be from 1 to {}",
                                       length.str(), kMaxLength));
  if (isInverse) {
    // Swapping the parts before and after turns the transform around.
    Complex y = fourier(swapped(x), false);
    return {y.imaginary / y.real.likeSize(length), y.real / y.real.likeSize(length)};
  }
  x = both(x, [](Tensor part) { return flatten(part, -1); });
  x = length.isConstant() ? transformRows(x, length.constant()) : byConvolution(x);
  return both(x, [&](Tensor part) { return reshape(part, shape); });
}

Complex joinTransforms(Complex x, int64_t radix, int64_t length) {
  Shape shape = x.real.shape();
  if (radix < 1 || length < 1 || radix > kMaxLength / length)
    fail("a stage's radix and length must be positive, with a product of at most {}", kMaxLength);
  x.real.graph().requireZero(mod(shape.back(), radix * length),
                             fmt::format("{} transforms of length {} do not divide a signal of {}",
                                         radix, length, shape.back().str()));
  Shape split{floorDiv(product(shape), radix * length), radix, length};
  x = joinParts(both(x, [&](Tensor part) { return reshape(part, split); }), radix, length);
  return both(x, [&](Tensor part) { return reshape(part, shape); });
}

} // namespace opweave::ops
