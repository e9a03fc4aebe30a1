// The coefficients, highest power first, are series, or minimax fits of the relative error.
#include "VectorMath.h"

#include "ScalarMath.h"
#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

namespace opweave::codegen {
namespace {

using namespace mlir::arith;
using mlir::Value;
using enum weave::Function;
using Coefficients = llvm::ArrayRef<double>;

constexpr double kRounder = 0x1.8p23;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int32_t kOneBits = 127 << 23;

/// Shorthands for values as wide as `x`.
class Floats {
public:
  Floats(KernelBuilder &b, Value x)
      : b(b), type(x.getType()), bitsType(b.registerType(kInt32, KernelBuilder::laneCount(x))) {}

  Value number(double value) { return b.constant(type, value); }
  Value bits(int32_t value) { return b.constant(bitsType, value); }
  Value toBits(Value x) { return BitcastOp::create(b, bitsType, x); }
  Value fromBits(Value x) { return BitcastOp::create(b, type, x); }
  Value apply(weave::Function function, llvm::SmallVector<Value, 3> operands) {
    return emitFunction(b, function, type.isF64() ? kFloat64 : kFloat32, std::move(operands));
  }
  Value multiplyAdd(Value x, double factor, Value sum) {
    return emitMultiplyAdd(b, x, number(factor), sum);
  }
  /// Keeps NaN.
  Value clamp(Value x, double low, double high) {
    return apply(Min, {apply(Max, {x, number(low)}), number(high)});
  }
  Value polynomial(Value x, Coefficients coefficients) {
    Value sum = number(*coefficients.begin());
    for (double coefficient : llvm::drop_begin(coefficients))
      sum = emitMultiplyAdd(b, sum, x, number(coefficient));
    return sum;
  }

  /// x * p(x^2) / q(x^2), which is just above 1 at `limit`, so the result saturates exactly.
  Value saturatingOdd(Value x, double limit, Coefficients p, Coefficients q) {
    x = clamp(x, -limit, limit);
    Value square = apply(Mul, {x, x});
    return clamp(apply(Div, {apply(Mul, {x, polynomial(square, p)}), polynomial(square, q)}), -1,
                 1);
  }

private:
  KernelBuilder &b;
  mlir::Type type, bitsType;
};

// log(x) = n ln 2 + 2 atanh((m - 1) / (m + 1)), with x = 2^n * m and m within sqrt(2) of 1.
Value logOfPositive(KernelBuilder &b, Value x) {
  constexpr auto kLowestMantissa = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  Floats f(b, x);
  Value isSubnormal = f.apply(Less, {x, f.number(0x1p-126)});
  Value bits = f.toBits(f.apply(Select, {isSubnormal, f.apply(Mul, {x, f.number(0x1p24)}), x}));
  Value exponent = ShRSIOp::create(b, SubIOp::create(b, bits, f.bits(kLowestMantissa)), f.bits(23));
  Value m = f.fromBits(SubIOp::create(b, bits, ShLIOp::create(b, exponent, f.bits(23))));
  Value n = f.apply(Sub, {emitCast(b, exponent, kInt32, kFloat32),
                          f.apply(Select, {isSubnormal, f.number(24), f.number(0)})});
  Value s = f.apply(Div, {f.apply(Sub, {m, f.number(1)}), f.apply(Add, {m, f.number(1)})});
  Value series = f.polynomial(f.apply(Mul, {s, s}), {2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2});
  return f.multiplyAdd(n, std::numbers::ln2, f.apply(Mul, {s, series}));
}

/// The polynomial, lowest power first, that meets `function` at the Chebyshev points of a range.
template <size_t Terms>
std::array<double, Terms> interpolate(double (*function)(double), double low, double high) {
  std::array<double, Terms> points{}, sum{};
  for (size_t i = 0; i < Terms; ++i)
    points[i] =
        std::lerp(low, high, (1 + std::cos(std::numbers::pi * (double(i) + 0.5) / Terms)) / 2);
  for (double point : points) {
    // Lagrange's form: this term is zero at all the other points.
    std::array<double, Terms> term{function(point)};
    for (double other : points)
      for (size_t power = Terms; other != point && power-- > 0;)
        term[power] = ((power > 0 ? term[power - 1] : 0) - other * term[power]) / (point - other);
    std::ranges::transform(sum, term, sum.begin(), std::plus());
  }
  return sum;
}

} // namespace

// exp(x) = 2^n * exp(r), with r = x - n ln 2 at most ln 2 / 2 in magnitude.
Value emitExp(KernelBuilder &b, Value x) {
  constexpr double kLn2High = 0x1.62e4p-1, kNormalLimit = 86;
  Floats f(b, x);
  // exp(r), and n in the low bits of a float.
  auto reduce = [&](Value argument) {
    Value shifted = f.multiplyAdd(argument, std::numbers::log2e, f.number(kRounder));
    Value n = f.apply(Sub, {shifted, f.number(kRounder)});
    Value r = f.multiplyAdd(n, kLn2High - std::numbers::ln2, f.multiplyAdd(n, -kLn2High, argument));
    return std::pair<Value, Value>(
        f.polynomial(r, {0.00829030781, 0.0418979672, 0.166676365, 0.499991493, 0.999999707, 1}),
        f.toBits(shifted));
  };
  // Arithmetic that underflows is slow, and masked attention scores would do so all the time.
  Value vanishes = f.apply(Less, {x, f.number(-104)}), bounded = f.apply(Min, {x, f.number(89)});
  if (b.hasScaleInstruction) {
    auto [result, low] = reduce(bounded);
    Value n = SubIOp::create(b, low, f.toBits(f.number(kRounder)));
    return f.apply(Select, {vanishes, f.number(0), b.scaleByPowerOfTwo(result, n)});
  }
  auto split = [&](Value argument) {
    auto [result, low] = reduce(argument);
    return std::pair<Value, Value>(result, ShLIOp::create(b, low, f.bits(23)));
  };
  auto normal = [&] {
    auto [result, exponent] = split(x);
    return f.fromBits(AddIOp::create(b, f.toBits(result), exponent));
  };
  auto extreme = [&] {
    auto [result, exponent] = split(f.apply(Select, {vanishes, f.number(0), bounded}));
    // 2^n is applied in two halves, as it may itself overflow or be subnormal.
    Value half = AndIOp::create(b, ShRSIOp::create(b, exponent, f.bits(1)), f.bits(-(1 << 23)));
    for (Value part : {half, Value(SubIOp::create(b, exponent, half))})
      result = f.apply(Mul, {result, f.fromBits(AddIOp::create(b, part, f.bits(kOneBits)))});
    return f.apply(Select, {vanishes, f.number(0), result});
  };
  Value isExtreme =
      CmpFOp::create(b, CmpFPredicate::UGT, f.apply(Abs, {x}), f.number(kNormalLimit));
  return b.choose(emitAcrossLanes(b, Or, kBool, isExtreme), x.getType(), extreme, normal);
}

Value emitLog(KernelBuilder &b, Value x) {
  Floats f(b, x);
  Value result =
      x.getType().isF64() ? scalar::log({&b, x, kFloat64}).high.value : logOfPositive(b, x);
  result = f.apply(Select, {f.apply(Less, {x, f.number(kInfinity)}), result, x});
  result = f.apply(Select, {f.apply(Equal, {x, f.number(0)}), f.number(-kInfinity), result});
  return f.apply(Select, {f.apply(Less, {x, f.number(0)}),
                          f.number(std::numeric_limits<double>::quiet_NaN()), result});
}

// sin(x) = (-1)^n sin(x - n pi), and the cosine is the same half a step on.
Value emitSine(KernelBuilder &b, Value x, bool isCosine) {
  // The first two parts of pi are short enough for exact products below the limit.
  constexpr double kLimit = 8192, kPiHigh = 0x1.92p1, kPiMiddle = 0x1.fbp-11;
  Floats f(b, x);
  auto large = [&]() -> Value {
    if (!b.hasMathLibrary)
      return scalar::sine({&b, x, kFloat32}, isCosine).value;
    return isCosine ? mlir::math::CosOp::create(b, x) : Value(mlir::math::SinOp::create(b, x));
  };
  Value isLarge = f.apply(Less, {f.number(kLimit), f.apply(Abs, {x})});
  return b.choose(emitAcrossLanes(b, Or, kBool, isLarge), x.getType(), large, [&] {
    Value phase = f.number(isCosine ? 0.5 : 0);
    Value shifted =
        f.apply(Add, {f.multiplyAdd(x, std::numbers::inv_pi, phase), f.number(kRounder)});
    Value n = f.apply(Sub, {f.apply(Sub, {shifted, f.number(kRounder)}), phase}), r = x;
    for (double part : {kPiHigh, kPiMiddle, std::numbers::pi - kPiHigh - kPiMiddle})
      r = f.multiplyAdd(n, -part, r);
    Value series = f.polynomial(
        f.apply(Mul, {r, r}), {-1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1});
    Value sign = ShLIOp::create(b, f.toBits(shifted), f.bits(31));
    return f.clamp(f.fromBits(XOrIOp::create(b, f.toBits(f.apply(Mul, {r, series})), sign)), -1, 1);
  });
}

// atan(a) = pi/4 + atan((a - 1) / (a + 1)) = pi/2 + atan(-1 / a), whichever has the least argument.
Value emitAtan(KernelBuilder &b, Value x) {
  Floats f(b, x);
  Value a = f.apply(Abs, {x}), one = f.number(1);
  Value isSmall = f.apply(Less, {a, f.number(std::numbers::sqrt2 - 1)});
  Value isLarge = f.apply(Less, {f.number(std::numbers::sqrt2 + 1), a});
  auto pick = [&](Value small, Value middle, Value large) {
    return f.apply(Select, {isSmall, small, f.apply(Select, {isLarge, large, middle})});
  };
  Value t = f.apply(
      Div, {pick(a, f.apply(Sub, {a, one}), f.number(-1)), pick(one, f.apply(Add, {a, one}), a)});
  llvm::SmallVector<double> coefficients;
  for (int n = x.getType().isF64() ? 20 : 7; n >= 0; --n)
    coefficients.push_back((n % 2 == 0 ? 1.0 : -1.0) / (2 * n + 1));
  Value series = f.polynomial(f.apply(Mul, {t, t}), coefficients);
  Value base = pick(f.number(0), f.number(std::numbers::pi / 4), f.number(std::numbers::pi / 2));
  return mlir::math::CopySignOp::create(b, emitMultiplyAdd(b, t, series, base), x);
}

Value emitTanh(KernelBuilder &b, Value x) {
  return Floats(b, x).saturatingOdd(x, 10,
                                    {1.3897697e-08, 2.09938807e-05, 0.00351874693, 0.134004691, 1},
                                    {7.99655448e-07, 0.000332365274, 0.0259649049, 0.467337893, 1});
}

Value emitErf(KernelBuilder &b, Value x) {
  return Floats(b, x).saturatingOdd(
      x, 4.3,
      {2.06646941e-06, 0.000285062999, 0.00373837665, 0.0526681774, 0.189667522, 1.12837915},
      {3.82700226e-05, 0.00115738379, 0.0149143382, 0.113819249, 0.501421246, 1});
}

// exp(-x) = 2^n * exp(-r), and exp(-r) is close to q(-r) / q(r) for a quadratic q. So one division
// serves both that fraction and the function's own.
Value emitLogistic(KernelBuilder &b, Value x) {
  // With this added, the low bits of n are the exponent of 2^n. At the bounds, that is 0 and Inf.
  constexpr double kBiasedRounder = kRounder + 127;
  Floats f(b, x);
  x = f.clamp(x, -128 * std::numbers::ln2, 127 * std::numbers::ln2);
  Value shifted = f.multiplyAdd(x, -std::numbers::log2e, f.number(kBiasedRounder));
  Value r = f.multiplyAdd(f.apply(Sub, {shifted, f.number(kBiasedRounder)}), std::numbers::ln2, x);
  Value even = emitMultiplyAdd(b, r, r, f.number(12.030137));
  Value odd = f.apply(Mul, {r, f.number(6.015031)}), q = f.apply(Add, {even, odd});
  Value power = f.fromBits(ShLIOp::create(b, f.toBits(shifted), f.bits(23)));
  return f.apply(Div, {q, emitMultiplyAdd(b, power, f.apply(Sub, {even, odd}), q)});
}

// The area beyond |x| is a polynomial around each multiple of a step, and 0 around the last.
Value emitNormalDistribution(KernelBuilder &b, Value x) {
  constexpr double kStep = 0.375;
  constexpr size_t kTerms = 5;
  static const auto tables = [] {
    std::array<std::array<float, kTableSize>, kTerms> byPower{};
    for (int piece = 0; piece < kTableSize - 1; ++piece) {
      auto terms = interpolate<kTerms>([](double a) { return std::erfc(a / std::sqrt(2)) / 2; },
                                       std::max(piece - 0.5, 0.0) * kStep, (piece + 0.5) * kStep);
      for (size_t power = 0; power < kTerms; ++power)
        byPower[power][piece] = static_cast<float>(terms[power]);
    }
    return byPower;
  }();
  Floats f(b, x);
  Value a = f.apply(Min, {f.apply(Abs, {x}), f.number((kTableSize - 1) * kStep)});
  Value piece = f.toBits(f.multiplyAdd(a, 1 / kStep, f.number(kRounder))), beyond;
  for (const auto &table : llvm::reverse(tables)) {
    Value coefficient = b.lookUp(table, piece);
    beyond = beyond ? emitMultiplyAdd(b, beyond, a, coefficient) : coefficient;
  }
  return f.apply(Select,
                 {f.apply(Less, {f.number(0), x}), f.apply(Sub, {f.number(1), beyond}), beyond});
}

} // namespace opweave::codegen
