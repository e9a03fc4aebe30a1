// Elementwise operators that need more than a formula, complex numbers, and windows.
#include "Tables.h"
#include "opweave/Dialect/Functions.h"
#include "opweave/Operators/Fourier.h"

#include <cmath>

namespace opweave::ops {
namespace {

using weave::Function;

Tensor addAll(const Node &n) {
  Tensor total = realInput(n, 0);
  for (size_t i = 1; i < n.operands.size(); ++i)
    total = total + realInput(n, i);
  return toStored(total, outputInfo(n));
}

Tensor floorDivide(const Node &n) {
  return n[0].element().isFloat() ? floor(n[0] / n[1]) : (n[0] - floorMod(n[0], n[1])) / n[1];
}

Tensor bucketize(const Node &n) {
  Tensor x = unsqueeze(n[0].element().isFloat() ? n[0] : cast(n[0], kFloat64), {-1});
  return squeeze(sum(cast(n.graph().vector(x.element(), n.reals("boundaries")) <= x, kInt32), {-1}),
                 {-1});
}

Tensor fakeQuantize(const Node &n) {
  auto low = static_cast<float>(n.real("min")), high = static_cast<float>(n.real("max"));
  int64_t bits = n.integer("num_bits");
  if (bits < 2 || bits > 16 || !(low < high))
    fail("it needs 2 to 16 bits, and min below max");
  float first = n.flag("narrow_range") ? 1 : 0, last = static_cast<float>((1 << bits) - 1);
  float scale = (high - low) / (last - first);
  float zero = std::round(std::clamp(first - low / scale, first, last));
  low = (first - zero) * scale;
  Tensor x = clamp(floatInput(n, 0), n[0].like(low), n[0].like((last - zero) * scale));
  return roundAwayFromZero((x - low) * (1 / scale)) * scale + low;
}

Tensor dequantizeBlocks(const Node &n) {
  int64_t block = n.integer("block_size");
  if (block < 1)
    fail("block_size must be positive");
  Dim count = floorDiv(product(n[0].shape()), block);
  auto perBlock = [&](Tensor x) { return reshape(x, {count, 1}); };
  return reshape(dequantize(reshape(n[0], {count, block}), perBlock(cast(n[1], kFloat32)),
                            n.hasInput(2) ? Optional(perBlock(n[2])) : std::nullopt),
                 n[0].shape());
}

Complex partsOf(const Node &n) {
  if (n[0].element() != kUInt64)
    fail("its input must be complex64");
  return {bitcast(cast(n[0], kUInt32), kFloat32), bitcast(cast(n[0] >> 32, kUInt32), kFloat32)};
}

Tensor realFourier(const Node &n) {
  Shape lengths = n.sizes(1);
  if (lengths.size() != 2 || n[0].element() != kFloat32)
    fail("it needs float32, and two lengths");
  Tensor x = n[0];
  for (int64_t axis : {-2, -1})
    x = padAxis(x, axis, 0, lengths[2 + axis] - x.size(axis));
  Complex y = fourier({x, broadcastTo(x.like(0), x.shape())}, /*isInverse=*/false);
  auto kept = [&](Tensor part) {
    return transposeMatrices(take(part, -1, 0, floorDiv(lengths[1], 2) + 1));
  };
  y = fourier({kept(y.real), kept(y.imaginary)}, /*isInverse=*/false);
  auto bits = [](Tensor part) { return cast(bitcast(transposeMatrices(part), kUInt32), kUInt64); };
  return bits(y.real) | (bits(y.imaginary) << 32);
}

Tensor transposedConvolution3d(const Node &n) {
  Shape whole = n.sizes(0);
  if (whole.size() != 5 || n[1].rank() != 5 || !isConstant(n[1].shape()))
    fail("its output's shape and its weights need 5 axes");
  Tensor x = moveAxis(floatInput(n, 2), -1, 1), weights = transpose(n[1], {4, 3, 0, 1, 2});
  Shape sizes(whole.begin() + 1, whole.end() - 1);
  Window window{evaluate(std::span(n[1].shape()).first(3), {}), {}, {}, Shape(3), Shape(3)};
  for (char axis : {'d', 'h', 'w'}) {
    window.strides.push_back(n.integer(fmt::format("stride_{}", axis)));
    window.dilations.push_back(n.integer(fmt::format("dilation_{}_factor", axis)));
  }
  if (n.is("padding", "SAME"))
    window.padToSame(moveAxis(broadcastTo(x.like(0), whole), -1, 1), /*oddElementGoesFirst=*/false);
  Tensor y = moveAxis(convTransposed(x, weights, 1, window, sizes), 1, -1);
  return tfliteActivation(n, n.hasInput(3) ? y + conform(n[3], {y.size(-1)}) : y);
}

Window poolingWindow(const Node &n) {
  return {{n.integer("filter_height"), n.integer("filter_width")},
          {n.integer("stride_h"), n.integer("stride_w")},
          {1, 1},
          Shape(2),
          Shape(2)};
}

Results poolWithPositions(const Node &n) {
  Tensor x = moveAxis(floatInput(n, 0), -1, 1);
  Window window = poolingWindow(n);
  if (n.is("padding", "SAME"))
    window.padToSame(x, /*oddElementGoesFirst=*/false);
  Tensor all =
      windowsOf(x, window, x.graph().constant(weave::identityOf(Function::Max, x.element())));
  Tensor positions = squeeze(argExtreme(Function::Max, all, {4, 5}, /*takesLast=*/false), {4, 5});
  return std::pair(moveAxis(maxPool(x, window), 1, -1), moveAxis(cast(positions, kFloat32), 1, -1));
}

Tensor unpoolWindows(const Node &n) {
  Window window = poolingWindow(n);
  window.check(n[0]);
  if (window.sizes != window.strides)
    fail("its strides must equal its window's sizes");
  int64_t height = window.sizes[0], width = window.sizes[1];
  Tensor x = n[0], positions = reshape(n.graph().iota(Dim(height) * width), {height, 1, width, 1});
  Tensor chosen = unsqueeze(cast(conform(n[1], x.shape()), kInt64), {2, 4});
  return reshape(where(equal(chosen, positions), unsqueeze(x, {2, 4}), x.like(0)),
                 {x.size(0), x.size(1) * height, x.size(2) * width, x.size(3)});
}

} // namespace

Tensor tfliteActivation(const Node &n, Tensor x) {
  auto is = [&](const char *name) { return n.is("fused_activation_function", name); };
  if (is("RELU6") || is("RELU_N1_TO_1"))
    return is("RELU6") ? clamp(x, x.like(0), x.like(6)) : clamp(x, x.like(-1), x.like(1));
  return is("RELU") ? relu(x) : is("TANH") ? tanh(x) : x;
}

AdapterTable tfliteNumerics() {
  return {
      {"ADD_N", addAll},
      {"BUCKETIZE", bucketize},
      {"COMPLEX_ABS",
       [](const Node &n) {
         auto [real, imaginary] = partsOf(n);
         return sqrt(real * real + imaginary * imaginary);
       }},
      {"CONV_3D_TRANSPOSE", transposedConvolution3d},
      {"CUMSUM",
       [](const Node &n) {
         return toStored(cumulative(Function::Add, realInput(n, 0), singleInteger(n, 1),
                                    n.flag("reverse"), n.flag("exclusive")),
                         outputInfo(n));
       }},
      {"DEQUANTIZE_BLOCKS", dequantizeBlocks},
      {"FAKE_QUANT", fakeQuantize},
      {"FLOOR_DIV", floorDivide},
      {"GELU",
       [](const Node &n) {
         return toStored((n.flag("approximate") ? geluTanh : gelu)(realInput(n, 0)), outputInfo(n));
       }},
      {"IMAG", [](const Node &n) { return partsOf(n).imaginary; }},
      {"MaxPoolingWithArgmax2D", poolWithPositions},
      {"MaxUnpooling2D", unpoolWindows},
      {"REAL", [](const Node &n) { return partsOf(n).real; }},
      {"RFFT2D", realFourier},
  };
}

} // namespace opweave::ops
