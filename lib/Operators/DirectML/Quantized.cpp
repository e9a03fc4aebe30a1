#include "Tables.h"

namespace opweave::ops {
namespace {

/// The type that quantizing gives: the declared one, or else the zero point's.
ElementType quantizedType(const Node &n, size_t zeroPoint) {
  return !n.results[0] && n.hasInput(zeroPoint) ? n[zeroPoint].element()
                                                : n.declared().getElement();
}

/// The last two inputs are the output's scale and zero point.
Tensor requantize(const Node &n, Tensor real) {
  size_t zeroPoint = n.op.definition->operands.size() - 1;
  return quantize(real, n[zeroPoint - 1], n.optional(zeroPoint), quantizedType(n, zeroPoint));
}

Tensor convolveIntegers(const Node &n, size_t inputZero, size_t filter, size_t filterZero) {
  Optional perOutput;
  if (n.hasInput(filterZero))
    perOutput = alongAxis(n[filterZero], 0, n[filter].rank());
  Optional zero =
      n.hasInput(inputZero) ? Optional(alongAxis(n[inputZero], 1, n[0].rank())) : std::nullopt;
  return integerConv(n[0], zero, n[filter], perOutput, n.integer("GroupCount"),
                     dmlFilterWindow(n, n[filter]));
}

Tensor quantizedConvolution(const Node &n) {
  Tensor sums = convolveIntegers(n, 2, 3, 5);
  auto perChannel = [&](size_t input) { return alongAxis(n[input], 1, sums.rank()); };
  return requantize(n, dequantize(n.hasInput(6) ? sums + perChannel(6) : sums,
                                  perChannel(1) * perChannel(4), std::nullopt));
}

Results dynamicQuantize(const Node &n) {
  ElementType type = n.results[0] ? n.declared().getElement() : kUInt8;
  auto [scale, zeroPoint] = chooseQuantization(n[0], type);
  return std::vector{quantize(n[0], scale, zeroPoint, type), scale, zeroPoint};
}

} // namespace

AdapterTable dmlQuantized() {
  return {
      {"CONVOLUTION_INTEGER", [](const Node &n) { return convolveIntegers(n, 1, 2, 3); }},
      {"DYNAMIC_QUANTIZE_LINEAR", dynamicQuantize},
      {"ELEMENT_WISE_DEQUANTIZE_LINEAR",
       [](const Node &n) { return dequantize(n[0], n[1], n.optional(2)); }},
      {"ELEMENT_WISE_QUANTIZE_LINEAR", [](const Node &n) { return requantize(n, n[0]); }},
      {"ELEMENT_WISE_QUANTIZED_LINEAR_ADD",
       [](const Node &n) {
         return requantize(n, dequantize(n[0], n[1], n.optional(2)) +
                                  dequantize(n[3], n[4], n.optional(5)));
       }},
      {"MATRIX_MULTIPLY_INTEGER",
       [](const Node &n) { return integerMatmul(n[0], n.optional(1), n[2], n.optional(3)); }},
      {"QUANTIZED_LINEAR_CONVOLUTION", quantizedConvolution},
      {"QUANTIZED_LINEAR_MATRIX_MULTIPLY",
       [](const Node &n) {
         Tensor sums = integerMatmul(n[0], n.optional(2), n[3], n.optional(5));
         return requantize(n, dequantize(sums, n[1] * n[4], std::nullopt));
       }},
  };
}

} // namespace opweave::ops
