// GGUF's block formats. A block has scales and small codes, and each function here decodes all the
// blocks at once: the first axis of every tensor.
#include "opweave/Operators/Gguf.h"

#include "opweave/Operators/Digits.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

struct Blocks {
  Tensor bytes(int64_t first, int64_t count) const {
    return cast(take(all, 1, first, count), kInt32);
  }
  Tensor signedBytes(int64_t first, int64_t count) const {
    return cast(cast(take(all, 1, first, count), kInt8), kInt32);
  }
  Tensor number(int64_t first, ElementType bits, ElementType type) const {
    Tensor whole = joinDigits(take(all, 1, first, bits.bytes), 1, 256, bits.bytes);
    return cast(bitcast(cast(whole, bits), type), kFloat32);
  }
  Tensor half(int64_t first) const { return number(first, kUInt16, kFloat16); }

  /// The fields of `bits` bits in `count` bytes. Each run of `run` bytes gives the lowest field of
  /// all its bytes, then the next field of them, and so on.
  Tensor fields(int64_t first, int64_t count, int64_t bits, int64_t run) const {
    Tensor runs = reshape(bytes(first, count), {all.size(0), count / run, 1, run});
    Tensor shifts = cast(unsqueeze(all.graph().iota(8 / bits), {1}), kInt32) * runs.likeSize(bits);
    return flatten((runs >> shifts) & runs.likeSize((1 << bits) - 1), 1);
  }

  Tensor all;
};

Tensor real(Tensor x) { return cast(x, kFloat32); }

/// One of `factors` for each equal share of `codes`.
Tensor spread(Tensor factors, Tensor codes) {
  return repeat(factors, 1, floorDiv(codes.size(1), factors.size(1)));
}

Tensor scaled(Tensor factors, Tensor codes) { return spread(factors, codes) * real(codes); }

Tensor fiveBits(const Blocks &b, int64_t first) {
  return b.fields(first + 4, 16, 4, 16) | (b.fields(first, 4, 1, 1) << 4);
}

Tensor nonLinear(Tensor codes) {
  std::vector<int64_t> levels{-127, -104, -83, -65, -49, -35, -22, -10,
                              1,    13,   25,  38,  53,  69,  89,  113};
  return gatherAt(codes.graph().vector(kFloat32, levels), cast(codes, kInt64), 0);
}

Tensor encoded(Tensor codes, opweave_type type) {
  ElementType element = findElementType(type).value();
  return real(bitcast(cast(codes, kUInt8), element));
}

/// Eight scales and eight minima of six bits, in twelve bytes.
Tensor withSixBitScales(const Blocks &b, Tensor codes) {
  auto sixBits = [&](int64_t first, Tensor low) {
    return real(concat(std::array{b.bytes(first, 4) & 63, low | (b.bytes(first, 4) >> 6 << 4)}, 1));
  };
  return scaled(b.half(0) * sixBits(4, b.bytes(12, 4) & 15), codes) -
         spread(b.half(2) * sixBits(8, b.bytes(12, 4) >> 4), codes);
}

Tensor twoBitGroups(const Blocks &b) {
  Tensor codes = b.fields(16, 64, 2, 32);
  return scaled(b.half(80) * real(b.bytes(0, 16) & 15), codes) -
         spread(b.half(82) * real(b.bytes(0, 16) >> 4), codes);
}

Tensor threeBitGroups(const Blocks &b) {
  Tensor scales = (b.fields(96, 8, 4, 8) | (b.fields(104, 4, 2, 4) << 4)) - 32;
  return scaled(b.half(108) * real(scales),
                (b.fields(32, 64, 2, 32) | (b.fields(0, 32, 1, 32) << 2)) - 4);
}

Tensor sixBitGroups(const Blocks &b) {
  return scaled(b.half(208) * real(b.signedBytes(192, 16)),
                (b.fields(0, 128, 4, 64) | (b.fields(128, 64, 2, 32) << 4)) - 32);
}

Tensor nonLinearGroups(const Blocks &b) {
  Tensor scales = (b.fields(4, 4, 4, 1) | (b.fields(2, 2, 2, 1) << 4)) - 32;
  return scaled(b.half(0) * real(scales), nonLinear(b.fields(8, 128, 4, 16)));
}

/// A byte is a fraction of 256, and its first digits in base 3 are the codes.
Tensor ternary(const Blocks &b) {
  std::vector<Tensor> digits;
  for (auto [first, count, limit] : {std::array{0, 32, 243}, {32, 16, 243}, {48, 4, 81}})
    for (int power = 1; power < limit; power *= 3)
      digits.push_back((((b.bytes(first, count) * power) & 255) * 3) >> 8);
  return b.half(52) * real(concat(digits, 1) - 1);
}

/// Unlike in a float8e8m0, the highest exponent is a number.
Tensor microscaled(const Blocks &b) {
  Tensor exponent = b.bytes(0, 1), halved = encoded(maximum(exponent - 1, 0), OPWEAVE_FLOAT8E8M0);
  return where(equal(exponent, 0), halved * 0.5, halved) *
         (encoded(b.fields(1, 16, 4, 16), OPWEAVE_FLOAT4E2M1) * 2);
}

/// The scales have no sign and no NaN.
Tensor finelyScaled(const Blocks &b) {
  Tensor codes = b.bytes(0, 4), scales = encoded(codes & 127, OPWEAVE_FLOAT8E4M3FN);
  scales = where(isNan(scales), real(codes >> 7) * 480, scales);
  return scaled(scales, encoded(b.fields(4, 32, 4, 8), OPWEAVE_FLOAT4E2M1));
}

struct Format {
  int64_t elements, bytes;
  Tensor (*decode)(const Blocks &);
};

const std::map<std::string_view, Format> &formats() {
  using B = const Blocks &;
  static const std::map<std::string_view, Format> kFormats{
      {"iq4_nl", {32, 18, [](B b) { return b.half(0) * nonLinear(b.fields(2, 16, 4, 16)); }}},
      {"iq4_xs", {256, 136, nonLinearGroups}},
      {"mxfp4", {32, 17, microscaled}},
      {"nvfp4", {64, 36, finelyScaled}},
      {"q1_0", {128, 18, [](B b) { return b.half(0) * real(b.fields(2, 16, 1, 1) * 2 - 1); }}},
      {"q2_0", {64, 18, [](B b) { return b.half(0) * real(b.fields(2, 16, 2, 1) - 1); }}},
      {"q2_k", {256, 84, twoBitGroups}},
      {"q3_k", {256, 110, threeBitGroups}},
      {"q4_0", {32, 18, [](B b) { return b.half(0) * real(b.fields(2, 16, 4, 16) - 8); }}},
      {"q4_1", {32, 20, [](B b) { return b.half(0) * real(b.fields(4, 16, 4, 16)) + b.half(2); }}},
      {"q4_k", {256, 144, [](B b) { return withSixBitScales(b, b.fields(16, 128, 4, 32)); }}},
      {"q5_0", {32, 22, [](B b) { return b.half(0) * real(fiveBits(b, 2) - 16); }}},
      {"q5_1", {32, 24, [](B b) { return b.half(0) * real(fiveBits(b, 4)) + b.half(2); }}},
      {"q5_k",
       {256, 176,
        [](B b) {
          return withSixBitScales(b, b.fields(48, 128, 4, 32) | (b.fields(16, 32, 1, 32) << 4));
        }}},
      {"q6_k", {256, 210, sixBitGroups}},
      {"q8_0", {32, 34, [](B b) { return b.half(0) * real(b.signedBytes(2, 32)); }}},
      {"q8_1", {32, 36, [](B b) { return b.half(0) * real(b.signedBytes(4, 32)); }}},
      {"q8_k",
       {256, 292,
        [](B b) { return b.number(0, kUInt32, kFloat32) * real(b.signedBytes(4, 256)); }}},
      {"tq1_0", {256, 54, ternary}},
      {"tq2_0", {256, 66, [](B b) { return b.half(64) * real(b.fields(0, 64, 2, 32) - 1); }}},
  };
  return kFormats;
}

} // namespace

Tensor dequantizeGguf(Tensor bytes, std::string_view name, const Shape &shape) {
  if (!formats().contains(name))
    fail("the format '{}' is not supported; these are: {}", name,
         fmt::join(llvm::make_first_range(formats()), ", "));
  const Format &format = formats().at(name);
  if (shape.empty() || mod(shape.back(), format.elements) != 0)
    fail("the last axis of {} must be of whole blocks of {}", str(shape), format.elements);
  Dim count = floorDiv(product(shape), format.elements);
  Tensor blocks = reshape(conform(bytes, {count * format.bytes}), {count, format.bytes});
  return reshape(format.decode({blocks}), shape);
}

} // namespace opweave::ops
