#include "Quantized.h"

#include "opweave/Operators/Conversions.h"
#include "opweave/Operators/Digits.h"
#include "opweave/Operators/Gguf.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

#include <bit>

namespace opweave::ops {
namespace {

/// A scale or a zero point of the first input, along the axis or the blocks that the node chooses.
Optional parameter(const Node &n, size_t position) {
  int64_t axis = n.has("axis") ? n.integer("axis") : 1;
  if (!n.hasInput(position) || !n.flag("block_size"))
    return perAxis(n, position, n[0], axis);
  int64_t block = n.integer("block_size");
  if (block < 0)
    fail("block_size must not be negative");
  return perBlock(n[position], n[0].shape(), n[0].axis(axis), block);
}

Tensor quantizeLinear(const Node &n) {
  ElementType type = n.hasInput(2)            ? n[2].element()
                     : n.flag("output_dtype") ? onnxType(n, "output_dtype")
                                              : kUInt8;
  Tensor scale = cast(*parameter(n, 1), n[0].element() == kFloat64 ? kFloat64 : kFloat32);
  Optional zeroPoint = parameter(n, 2);
  if (!isReal(type) || n.flag("saturate"))
    return quantize(n[0], scale, zeroPoint, type);
  Tensor steps = cast(n[0], scale.element()) / scale;
  return cast(zeroPoint ? steps + cast(*zeroPoint, steps.element()) : steps, type);
}

Tensor dequantizeLinear(const Node &n) {
  return cast(dequantize(n[0], cast(*parameter(n, 1), kFloat32), parameter(n, 2)),
              n.flag("output_dtype") ? onnxType(n, "output_dtype") : n[1].element());
}

Tensor dequantizePacked(const Node &n) {
  std::string format = n.text("format");
  llvm::StringRef name = format;
  if (!name.consume_front("gguf:"))
    fail("its format '{}' must start with 'gguf:'", format);
  return cast(dequantizeGguf(n[0], name, sizesFromAttributeOrInput(n, "shape", 1)),
              onnxType(n, "output_dtype"));
}

Results dynamicQuantize(const Node &n) {
  auto [scale, zeroPoint] = chooseQuantization(n[0], kUInt8);
  return std::vector{quantize(n[0], scale, zeroPoint, kUInt8), reshape(scale, {}),
                     reshape(zeroPoint, {})};
}

Tensor convolveIntegers(const Node &n, size_t xZero, size_t weights, size_t weightsZero) {
  return integerConv(n[0], perAxis(n, xZero, n[0], 1), n[weights],
                     perAxis(n, weightsZero, n[weights], 0), n.integer("group"),
                     onnxFilterWindow(n, n[weights]));
}

/// The result of QLinearConv or QLinearMatMul. Its operands' scales lie along these axes.
Tensor linearResult(const Node &n, Tensor sums, int64_t firstAxis, int64_t secondAxis) {
  return requantize(n, sums, *perAxis(n, 1, sums, firstAxis) * *perAxis(n, 4, sums, secondAxis), 6,
                    firstAxis);
}

/// `count` codes below `radix` form a number, which takes `bits` bits of a stream of words.
struct Packing {
  int64_t axis, radix, count, bits;
};

Packing packingOf(const Node &n) {
  bool hasBits = n.has("bits");
  if (hasBits == n.has("radix") || hasBits == n.has("group_size"))
    fail("it takes either bits, or radix and group_size");
  int64_t radix =
      hasBits ? int64_t{1} << std::clamp<int64_t>(n.integer("bits"), 0, 9) : n.integer("radix");
  int64_t count = hasBits ? 1 : n.integer("group_size"), limit = 1;
  if (radix < 2 || radix > 256 || count < 1)
    fail("bits must be from 1 to 8, radix from 2 to 256, and group_size positive");
  for (int64_t i = 0; i < count; ++i)
    if (__builtin_mul_overflow(limit, radix, &limit))
      fail("a group of {} codes below {} does not fit 63 bits", count, radix);
  return {n.integer("axis"), radix, count,
          static_cast<int64_t>(std::bit_width<uint64_t>(limit - 1))};
}

Tensor packCodes(const Node &n) {
  auto [axis, radix, count, bits] = packingOf(n);
  ElementType word = onnxType(n, "output_type");
  if (word != kUInt8 && word != kUInt32)
    fail("output_type must be uint8 or uint32");
  Tensor stream = splitDigits(joinDigits(n[0], axis, radix, count), axis, 2, bits);
  return cast(joinDigits(stream, axis, 2, 8 * word.bytes), word);
}

Tensor unpackCodes(const Node &n) {
  auto [axis, radix, count, bits] = packingOf(n);
  int64_t width = 8 * n[0].element().bytes;
  Dim codes = onlySize(n, 1), length = ceilDiv(codes, count) * bits;
  n.graph().requireZero(
      n[0].size(axis) - ceilDiv(length, width),
      fmt::format("{} codes do not take {} words", codes.str(), n[0].size(axis).str()));
  Tensor stream = take(splitDigits(n[0], axis, 2, width), axis, 0, length);
  Tensor all = splitDigits(joinDigits(stream, axis, 2, bits), axis, radix, count);
  return cast(take(all, axis, 0, codes), kUInt8);
}

} // namespace

Optional perAxis(const Node &n, size_t position, Tensor x, int64_t axis) {
  if (!n.hasInput(position))
    return std::nullopt;
  if (product(n[position].shape()) == 1)
    return reshape(n[position], {});
  // A batch of matrices may have its own for each matrix.
  Tensor laid = n[position].rank() == 1 ? alongAxis(n[position], axis, x.rank()) : n[position];
  return conform(broadcastTo(laid, x.shape()), x.shape());
}

Tensor perBlock(Tensor values, const Shape &shape, int64_t axis, int64_t block) {
  Shape blocks = shape;
  blocks[axis] = ceilDiv(shape[axis], block);
  return take(repeat(conform(values, blocks), axis, block), axis, 0, shape[axis]);
}

Tensor multiplyQuantized(const Node &n, size_t aZero, size_t bAt, size_t bZero) {
  Tensor a = n[0].rank() == 1 ? unsqueeze(n[0], {0}) : n[0];
  Tensor b = n[bAt].rank() == 1 ? unsqueeze(n[bAt], {1}) : n[bAt];
  Optional aOffset = perAxis(n, aZero, a, -2), bOffset = perAxis(n, bZero, b, -1);
  Tensor one = n.graph().constant(HostTensor::scalar(kFloat32, 1));
  Tensor sums = isReal(a.element()) || isReal(b.element())
                    ? matmul(dequantize(a, one, aOffset), dequantize(b, one, bOffset))
                    : integerMatmul(a, aOffset, b, bOffset);
  sums = n[0].rank() == 1 ? squeeze(sums, {-2}) : sums;
  return n[bAt].rank() == 1 ? squeeze(sums, {-1}) : sums;
}

Tensor scaleSums(const Node &n, Tensor sums, size_t aScale, size_t bScale) {
  return dequantize(sums, *perAxis(n, aScale, sums, -2) * *perAxis(n, bScale, sums, -1),
                    std::nullopt);
}

// The scales become one factor first, which decides how values near a tie round.
Tensor requantize(const Node &n, Tensor sums, Tensor factor, size_t resultScale, int64_t axis) {
  factor = factor / *perAxis(n, resultScale, sums, axis);
  return quantize(dequantize(sums, factor, std::nullopt), factor.like(1),
                  perAxis(n, resultScale + 1, sums, axis), n[resultScale + 1].element());
}

AdapterTable onnxQuantized() {
  return {
      {"ConvInteger", [](const Node &n) { return convolveIntegers(n, 2, 1, 3); }},
      {"DequantizeLinear", dequantizeLinear},
      {"DequantizePacked", dequantizePacked},
      {"DynamicQuantizeLinear", dynamicQuantize},
      {"MatMulInteger", [](const Node &n) { return multiplyQuantized(n, 2, 1, 3); }},
      {"Pack", packCodes},
      {"QLinearConv",
       [](const Node &n) {
         return linearResult(n, plusChannelBias(convolveIntegers(n, 2, 3, 5), n, 8), 1, 1);
       }},
      {"QLinearMatMul",
       [](const Node &n) { return linearResult(n, multiplyQuantized(n, 2, 3, 5), -2, -1); }},
      {"QuantizeLinear", quantizeLinear},
      {"Unpack", unpackCodes},
  };
}

} // namespace opweave::ops
