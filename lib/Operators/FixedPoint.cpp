// An output stage runs in the epilogue of every integer layer, so it leaves out each step that the
// constants make unnecessary. At best it is a multiplication, an addition, a shift and a clamp.
#include "opweave/Operators/FixedPoint.h"

#include "opweave/Operators/Conversions.h"
#include "opweave/Support/Error.h"

#include <cmath>

namespace opweave::ops {
namespace {

constexpr int64_t kOne = int64_t{1} << 31;

int64_t leftShift(FixedPoint scale) { return std::max(scale.exponent, 0); }
int64_t rightShift(FixedPoint scale) { return std::max(-scale.exponent, 0); }

/// What is added before the shift to the right, so that it rounds and also adds `offset`.
int64_t addend(FixedPoint scale, int64_t offset) {
  int64_t unit = int64_t{1} << rightShift(scale);
  return offset * unit + unit / 2;
}

bool addendFits(const OutputStage &stage, int64_t offset) {
  return llvm::all_of(stage.scales, [&](FixedPoint scale) {
    int64_t largest = std::min(std::min(stage.bound, kOne) << leftShift(scale), kOne);
    return largest * scale.multiplier / kOne + 2 + std::abs(addend(scale, offset)) < kOne;
  });
}

void check(Tensor sums, const OutputStage &stage) {
  if (sums.element() != kInt32 || !stage.type.isInteger() || stage.type.bytes > 4)
    fail("an output stage turns int32 into an integer of up to 32 bits, and not {} into {}",
         sums.element().name, stage.type.name);
  if (stage.scales.size() != 1 && sums.size(stage.axis) != std::ssize(stage.scales))
    fail("{} multipliers do not fit axis {} of {}", stage.scales.size(), stage.axis,
         str(sums.shape()));
  for (auto [multiplier, exponent] : stage.scales)
    if (multiplier < 0 || exponent < -31 || exponent > 30)
      fail("a multiplier cannot be negative, and a shift goes from 30 bits left to 31 right");
  if (std::abs(stage.offset) >= kOne)
    fail("the offset {} does not fit int32", stage.offset);
}

} // namespace

FixedPoint FixedPoint::of(double real) {
  if (std::isnan(real) || real < 0)
    fail("its scales have the ratio {}, which must not be negative", real);
  // A tensor that was always zero in calibration has a scale such as 1e-35.
  real = std::min(real, 0x1p30 - 1);
  int exponent = 0;
  int64_t multiplier = std::llround(std::frexp(real, &exponent) * kOne);
  if (multiplier == kOne) {
    multiplier /= 2;
    ++exponent;
  }
  // Any shift gives zero then. This one spares the other channels a mask.
  if (multiplier == 0 || exponent < -31)
    return {0, -1};
  return {static_cast<int32_t>(multiplier), exponent};
}

Tensor shiftRightRounding(Tensor x, Tensor count) {
  Tensor mask = (1 << count) - 1;
  return (x >> count) + cast((mask >> 1) - (x >> 31) < (x & mask), kInt32);
}

Tensor applyOutputStage(Tensor sums, const OutputStage &stage) {
  check(sums, stage);
  auto each = [&](auto &&valueOf) {
    std::vector<int64_t> values;
    for (FixedPoint scale : stage.scales)
      values.push_back(valueOf(scale));
    if (llvm::all_equal(values) && !values.empty())
      return sums.likeSize(values[0]);
    return alongAxis(sums.graph().vector(kInt32, values), stage.axis, sums.rank());
  };
  auto clamped = [&](Tensor x, int64_t low, int64_t high) {
    x = low > INT32_MIN ? maximum(x, x.likeSize(std::min<int64_t>(low, INT32_MAX))) : x;
    return high < INT32_MAX ? minimum(x, x.likeSize(std::max<int64_t>(high, INT32_MIN))) : x;
  };
  auto [least, most] = rangeOf(stage.type);
  int64_t low = std::max(stage.low, static_cast<int64_t>(least)),
          high = std::min(stage.high, static_cast<int64_t>(most));

  Tensor y = sums;
  if (llvm::any_of(stage.scales,
                   [&](FixedPoint scale) { return stage.bound > kOne >> leftShift(scale); }) &&
      llvm::any_of(stage.scales, leftShift))
    y = clamp(y, each([](FixedPoint scale) { return -kOne >> leftShift(scale); }),
              each([](FixedPoint scale) { return (kOne - 1) >> leftShift(scale); }));
  y = llvm::any_of(stage.scales, leftShift) ? y << each(leftShift) : y;
  y = mulHigh(y, each([](FixedPoint scale) { return scale.multiplier; }));
  bool foldsOffset = addendFits(stage, stage.offset);
  if (!foldsOffset && !addendFits(stage, 0)) {
    y = shiftRightRounding(y, each(rightShift));
  } else {
    // Only a negative tie needs this, and a ReLU hides those.
    if (low < stage.offset && llvm::any_of(stage.scales, rightShift))
      y = y + (llvm::all_of(stage.scales, rightShift)
                   ? y >> 31
                   : (y >> 31) & each([](FixedPoint scale) { return -(scale.exponent < 0); }));
    int64_t folded = foldsOffset ? stage.offset : 0;
    if (folded != 0 || llvm::any_of(stage.scales, rightShift))
      y = (y + each([&](FixedPoint scale) { return addend(scale, folded); })) >> each(rightShift);
  }
  if (foldsOffset || stage.offset == 0)
    return cast(clamped(y, low, high), stage.type);
  return cast(clamped(y, low - stage.offset, high - stage.offset) + y.likeSize(stage.offset),
              stage.type);
}

Tensor scaleFixedPoint(Tensor x, FixedPoint scale, int64_t bound) {
  return applyOutputStage(x, {.scales = {scale}, .bound = bound});
}

} // namespace opweave::ops
