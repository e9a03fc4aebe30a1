// Fourier transforms, and the windows and filter banks that go with them.
#include "Tables.h"
#include "opweave/Operators/Fourier.h"
#include "opweave/Support/Error.h"

#include <numbers>

namespace opweave::ops {
namespace {

/// The last axis holds a real part, and perhaps an imaginary one.
Complex partsOf(Tensor x) {
  if (x.size(-1) != 1 && x.size(-1) != 2)
    fail("the last axis of {} must have a size of 1 or 2", str(x.shape()));
  Tensor real = squeeze(take(x, -1, 0, 1), {-1});
  return {real, x.size(-1) == 2 ? squeeze(take(x, -1, 1, 1), {-1})
                                : broadcastTo(x.like(0), real.shape())};
}

Tensor joined(Complex x) {
  return concat(std::array{unsqueeze(x.real, {-1}), unsqueeze(x.imaginary, {-1})}, -1);
}

Dim halfSpectrum(const Dim &length) { return floorDiv(length, 2) + 1; }

Tensor transform(const Node &n) {
  Tensor x = n[0];
  int64_t axis = x.axis(n.has("axis") ? n.integer("axis") : n.hasInput(2) ? onlyInteger(n, 2) : -2);
  if (axis == x.rank() - 1)
    fail("the last axis holds the parts of a complex number, and cannot be transformed");
  Axes order = identityOrder(x.rank());
  std::swap(order[axis], order[x.rank() - 2]);
  x = transpose(x, order);
  bool isInverse = n.flag("inverse"), isHalf = n.flag("onesided");
  Dim length = n.hasInput(1)         ? onlySize(n, 1)
               : isInverse && isHalf ? (x.size(-2) - 1) * 2
                                     : x.size(-2);
  Dim given = isInverse && isHalf ? halfSpectrum(length) : length;
  Complex parts = partsOf(padAxis(x, -2, 0, given - x.size(-2)));
  if (!isInverse || !isHalf) {
    Tensor y = joined(fourier(parts, isInverse));
    return transpose(isHalf ? take(y, -2, 0, halfSpectrum(length)) : y, order);
  }
  // A real signal's spectrum goes on as its own mirror image, conjugated.
  auto mirror = [&](Tensor part) { return take(part, -1, length - given, length - given, -1); };
  Complex whole{concat(std::array{parts.real, mirror(parts.real)}, -1),
                concat(std::array{parts.imaginary, -mirror(parts.imaginary)}, -1)};
  return transpose(unsqueeze(fourier(whole, true).real, {-1}), order);
}

/// [batch, parts, samples] -> [batch, parts, frames, length]
Tensor framesOf(Tensor x, const Dim &length, const Dim &step) {
  if (length.isConstant() && step.isConstant())
    return windowsOf(x, {{length.constant()}, {step.constant()}, {1}, {0}, {0}}, x.like(0));
  Graph &graph = x.graph();
  graph.require(step - 1, "the step between frames must be positive");
  Tensor starts = graph.iota(floorDiv(x.size(2) - length, step) + 1) * graph.size(step);
  return gatherAt(x, unsqueeze(starts, {1}) + graph.iota(length), 2);
}

Tensor shortTimeTransform(const Node &n) {
  Dim length = n.hasInput(3) ? onlySize(n, 3) : n.hasInput(2) ? n[2].size(0) : n[0].size(1);
  if (n[0].rank() != 3)
    fail("it needs a signal of rank 3");
  if (n.hasInput(2))
    n.graph().requireZero(std::exchange(length, n[2].size(0)) - n[2].size(0),
                          "the window must be as long as a frame");
  Tensor frames = framesOf(transposeMatrices(n[0]), length, onlySize(n, 1));
  if (n.hasInput(2))
    frames = frames * conform(n[2], {length});
  Tensor y = joined(fourier(partsOf(transpose(frames, {0, 2, 3, 1})), false));
  return n.flag("onesided") ? take(y, -2, 0, halfSpectrum(length)) : y;
}

/// `a - b cos(t) + c cos(2 t)` over one turn.
Tensor cosineWindow(const Node &n, double a, double b, double c) {
  Dim size = onlySize(n, 0);
  Tensor t = cast(n.graph().iota(size), kFloat64) * (2 * std::numbers::pi);
  t = t / t.likeSize(n.flag("periodic") ? size : size - 1);
  return cast(a - b * cos(t) + c * cos(2 * t), onnxType(n, "output_datatype"));
}

Tensor hammingWindow(const Node &n) {
  return n.has("alpha") ? cosineWindow(n, n.real("alpha"), n.real("beta"), 0)
                        : cosineWindow(n, 25.0 / 46, 21.0 / 46, 0);
}

/// Triangles whose corners are evenly spaced in the logarithm of `700 + hertz`.
Tensor melWeights(const Node &n) {
  Graph &graph = n.graph();
  Dim bands = onlySize(n, 0), length = onlySize(n, 1);
  auto scalar = [&](size_t i) { return reshape(cast(n[i], kFloat64), {}); };
  Tensor low = log1p(scalar(3) / 700), high = log1p(scalar(4) / 700);
  Tensor mels =
      low + cast(graph.iota(bands + 2), kFloat64) * ((high - low) / low.likeSize(bands + 2));
  Tensor corners = floor(700 * expm1(mels) * low.likeSize(length + 1) / scalar(2));
  Tensor left = take(corners, 0, 0, bands), peak = take(corners, 0, 1, bands),
         right = take(corners, 0, 2, bands);
  Tensor bin = unsqueeze(cast(graph.iota(halfSpectrum(length)), kFloat64), {1});
  Tensor slope = where(bin < peak, (bin - left) / maximum(peak - left, 1),
                       (right - bin) / maximum(right - peak, 1));
  return cast(where(equal(bin, peak), bin.like(1), maximum(slope, 0)),
              onnxType(n, "output_datatype"));
}

} // namespace

AdapterTable onnxSignal() {
  return {
      {"BlackmanWindow", [](const Node &n) { return cosineWindow(n, 0.42, 0.5, 0.08); }},
      {"DFT", transform},
      {"HammingWindow", hammingWindow},
      {"HannWindow", [](const Node &n) { return cosineWindow(n, 0.5, 0.5, 0); }},
      {"MelWeightMatrix", melWeights},
      {"STFT", shortTimeTransform},
  };
}

} // namespace opweave::ops
