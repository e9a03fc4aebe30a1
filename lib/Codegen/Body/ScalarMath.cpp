// Every polynomial is a Taylor series, cut off where its terms fall below the type's precision.
#include "ScalarMath.h"

#include "opweave/Codegen/Arithmetic.h"

#include <cmath>
#include <numbers>

namespace opweave::codegen::scalar {
namespace {

using enum weave::Function;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// What rounding to float64 takes from these constants.
constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56, kTwoThirdsRest = 0x1p-53 / 3;

bool isSingle(const Number &x) { return x.element == kFloat32; }

double factorial(int n) { return n == 0 ? 1 : n * factorial(n - 1); }

Pair pairLike(const Number &x, double value, double rest) {
  double high = isSingle(x) ? static_cast<float>(value) : value;
  return {x.like(high), x.like(value - high + rest)};
}

/// The sum of `coefficient(n) * x^n` over the first `count` of n.
Number series(const Number &x, int count, llvm::function_ref<double(int)> coefficient) {
  Number sum = x.like(coefficient(count - 1));
  for (int n = count - 2; n >= 0; --n)
    sum.value = emitMultiplyAdd(*x.b, sum.value, x.value, x.like(coefficient(n)).value);
  return sum;
}

/// exp(x) = 2^exponent * (1 + excess)
struct Exponential {
  Number exponent;
  Pair excess;

  Number value() const { return (Pair::of(excess.high.like(1)) + excess).high.scaled(exponent); }
};

/// Beyond this, exp has overflowed or vanished.
double expLimit(const Number &x) { return isSingle(x) ? 110 : 750; }

Exponential exponential(const Pair &x) {
  Number n = (x.high * std::numbers::log2e).apply(Round);
  Pair r = x + Pair::of(-n) * pairLike(n, std::numbers::ln2, kLn2Rest);
  Number tail = series(r.high, isSingle(n) ? 7 : 13, [](int i) { return 1 / factorial(i + 2); });
  return {n.to(kInt32), r + Pair::of(r.high * (r.high * tail + r.low))};
}

/// |x| = mantissa * 2^exponent, in integers: a uint64 and an int32.
std::pair<Number, Number> integerParts(const Number &x) {
  auto [mantissa, exponent] = x.abs().decompose();
  double unit = std::ldexp(1, x.fractionBits());
  return {(mantissa.bits().to(kUInt64) & (unit - 1)) | unit, exponent - x.fractionBits()};
}

/// The upper half of a product of two uint64.
Number multiplyHigh(const Number &x, const Number &y) {
  auto low = [](const Number &word) { return word & 0xffffffff; };
  Number middle = (x >> 32) * low(y) + ((low(x) * low(y)) >> 32);
  return (x >> 32) * (y >> 32) + (middle >> 32) + ((low(x) * (y >> 32) + low(middle)) >> 32);
}

/// 1 / (2 pi) in words of 64 bits, from the one before the binary point on.
std::vector<uint64_t> turnsPerRadian(unsigned count) {
  unsigned precision = 64 * (count + 1), width = 2 * precision + 64;
  auto atanOfInverse = [&](uint64_t n) {
    llvm::APInt sum(width, 0), power = llvm::APInt::getOneBitSet(width, precision).udiv(n);
    for (uint64_t odd = 1; !power.isZero(); odd += 2, power = power.udiv(n * n))
      sum += odd % 4 == 1 ? power.udiv(odd) : -power.udiv(odd);
    return sum;
  };
  // Machin's formula.
  llvm::APInt turn = atanOfInverse(5) * 32 - atanOfInverse(239) * 8;
  llvm::APInt inverse = llvm::APInt::getOneBitSet(width, 2 * precision).udiv(turn);
  std::vector<uint64_t> words(count);
  for (unsigned i = 0; i < count; ++i)
    words[i] = inverse.extractBitsAsZExtValue(64, precision - 64 * i);
  return words;
}

/// The fraction of a turn that |x| radians leave, in 128 bits. `x` must be at least 1/2. Only those
/// bits of 1 / (2 pi) count that its exponent moves to just after the binary point.
std::pair<Number, Number> fractionOfTurn(const Number &x) {
  static const std::vector<uint64_t> table = turnsPerRadian(20);
  auto [mantissa, exponent] = integerParts(x);
  Number start = (exponent + 64) >> 6, shift = (exponent & 63).to(kUInt64);
  auto wordAt = [&](int offset) {
    Number word = shift.like(0.0);
    for (int first = 0; first <= (x.bias() - x.fractionBits() + 64) / 64; ++first) {
      auto bits = static_cast<int64_t>(table[first + offset]);
      word = start.equals(first).select({x.b, x.b->integer(word.value.getType(), bits), kUInt64},
                                        word);
    }
    return word;
  };
  std::vector<Number> window;
  Number word = wordAt(0);
  for (int i = 1; i <= (isSingle(x) ? 2 : 3); ++i) {
    Number next = wordAt(i);
    window.push_back((word << shift) | (next >> (shift.like(64) - shift)));
    word = next;
  }
  Number high = mantissa * window[0] + multiplyHigh(mantissa, window[1]);
  Number low = mantissa * window[1];
  if (isSingle(x))
    return {high, low};
  Number total = low + multiplyHigh(mantissa, window[2]);
  return {high + (total < low).to(kUInt64), total};
}

} // namespace

// Long division of the mantissas, as many bits at a time as fit into 64.
Number remainder(const Number &x, const Number &y) {
  KernelBuilder &b = *x.b;
  auto [dividend, from] = integerParts(x);
  auto [divisor, to] = integerParts(y);
  int stride = 63 - x.fractionBits();
  Number distance = (from - to).apply(Max, 0.0);
  Register rest(b, ((dividend << (distance % stride).to(kUInt64)) % divisor).value);
  int64_t most = (2 * x.bias() + x.fractionBits()) / stride + 1;
  b.loop(0, b.variable((distance / stride).value, most + 1), most, [&](const Dim &) {
    rest.set(((Number{&b, rest.get(), kUInt64} << stride) % divisor).value);
  });
  Number result = Number{&b, rest.get(), kUInt64}.to(x.element).scaled(to).withSignOf(x);
  return (x.isFinite() & (y.abs() > 0)).select((x.abs() < y.abs()).select(x, result), kNan);
}

Number exp(const Number &x) {
  return exponential(Pair::of(x.clamp(-expLimit(x), expLimit(x)))).value();
}

// log(x) = n ln 2 + 2 atanh(s), with x = 2^n * m, m within sqrt(2) of 1, and s = (m - 1) / (m + 1).
Pair log(const Number &x) {
  auto [mantissa, exponent] = x.decompose();
  Number isHigh = mantissa > std::numbers::sqrt2, m = isHigh.select(mantissa * 0.5, mantissa);
  Number n = (exponent + isHigh.to(kInt32)).to(x.element);
  Pair denominator = Pair::sum(m, m.like(1));
  Number quotient = (m - 1) / denominator.high;
  Pair s{quotient, (Pair::of(m - 1) + Pair::of(-quotient) * denominator).high / denominator.high};
  Pair square = s * s;
  Number tail = series(square.high, isSingle(x) ? 5 : 11, [](int i) { return 2.0 / (2 * i + 5); });
  Pair third = pairLike(x, 2.0 / 3, kTwoThirdsRest) + Pair::of(square.high * tail);
  return Pair::of(n) * pairLike(x, std::numbers::ln2, kLn2Rest) +
         s * (Pair::of(x.like(2)) + square * third);
}

Number power(const Number &x, const Number &y) {
  Number base = x.abs(), one = x.like(1), zero = x.like(0.0);
  Number infinity = x.like(std::numeric_limits<double>::infinity());
  Pair logarithm = log(base);
  // Only its sign matters where the result is 0 or Inf.
  Number isOrdinary = base.isFinite() & (base > 0);
  Number rough = y * isOrdinary.select(logarithm.high, base - 1);
  Number result = (isOrdinary & (rough.abs() < expLimit(x)))
                      .select(exponential(logarithm * Pair::of(y)).value(),
                              (rough < 0).select(zero, (rough > 0).select(infinity, kNan)));
  result = base.equals(1).select(one, result);

  auto isWhole = [](const Number &number) { return number.apply(Floor).equals(number); };
  result = (isWhole(y) & !isWhole(y * 0.5)).select(result.withSignOf(x), result);
  result = ((x < 0) & x.isFinite() & !isWhole(y)).select(x.like(kNan), result);
  return y.equals(0).select(one, result);
}

// The angle is some quarter turns and at most an eighth of a turn.
Number sine(const Number &x, bool isCosine) {
  auto [high, low] = fractionOfTurn(x);
  Number signedRest = (high << 2).to(kInt64), flip = (signedRest >> 63).to(kUInt64);
  Number rest = (((high << 2) | (low >> 62)) ^ flip).to(x.element) +
                ((low << 2) ^ flip).to(x.element) * 0x1p-64;
  rest = rest * (0x1p-65 * std::numbers::pi);
  Number isSmall = x.abs() < std::numbers::pi / 4;
  Number r = isSmall.select(x.abs(), (signedRest < 0).select(-rest, rest));
  Number quarters = isSmall.select(high.like(0.0), (high + 0x1p61) >> 62).to(kInt32);
  quarters = quarters + (isCosine ? quarters.like(1) : (x.bits() < 0).to(kInt32) * 2);

  auto everyOther = [&](int first) {
    return series(-(r * r), isSingle(x) ? 6 : 10,
                  [&](int i) { return 1 / factorial(2 * i + first); });
  };
  Number magnitude = (quarters & 1).equals(0).select(r * everyOther(1), everyOther(0));
  return x.isFinite().select((quarters & 2).equals(0).select(magnitude, -magnitude), kNan);
}

// tanh(a) = e / (e + 2), with e = exp(2a) - 1.
Number tanh(const Number &x) {
  Exponential parts = exponential(Pair::of(x.abs().apply(Min, 20) * 2));
  Number scale = x.like(1).scaled(parts.exponent), e = scale * parts.excess.high + (scale - 1);
  return (e / (e + 2)).withSignOf(x);
}

// erf(x) = 2 / sqrt(pi) * exp(-x^2) * the sum of 2^n x^(2n + 1) / (2n + 1)!!, in which nothing
// cancels.
Number erf(const Number &x) {
  constexpr double kSaturation = 6;
  Number square = x * x, sum = series(square, 104, [](int n) {
                           double coefficient = 2 * std::numbers::inv_sqrtpi;
                           for (int i = 1; i <= n; ++i)
                             coefficient /= i + 0.5;
                           return coefficient;
                         });
  Number result = (x.abs() * sum * exp(-square)).apply(Min, 1);
  return (x.abs() > kSaturation).select(x.like(1), result).withSignOf(x);
}

} // namespace opweave::codegen::scalar
