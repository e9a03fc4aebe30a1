#include "opweave/Support/Dim.h"

#include "Random.h"
#include "opweave/Support/Error.h"

#include <gtest/gtest.h>

#include <cmath>

namespace opweave::test {
namespace {

const Dim n = Dim::symbol("n"), m = Dim::symbol("m");

TEST(Dim, EqualPolynomialsAreEqual) {
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ(n * m + 1, 1 + m * n);
  EXPECT_TRUE((n + 2 - n).isConstant());
  EXPECT_NE(n * m, n + m);
}

TEST(Dim, DivisionCancelsAndRoundsDown) {
  EXPECT_EQ(floorDiv(n * m * 384, m * 12), n * 32);
  EXPECT_EQ(floorDiv(n * 4 + 7, 4), n + 1);
  EXPECT_EQ(mod(n * 4 + 7, 4), 3);
  EXPECT_EQ(floorDiv(-7, 2), -4);
  EXPECT_EQ(ceilDiv(7, 2), 4);
  EXPECT_NE(floorDiv(n, 2) * 2, n);
}

TEST(Dim, ExtentsOfVariablesSimplifyIndices) {
  Shape shape{n, 5, m};
  Index index = VariableSource().next(shape);
  EXPECT_EQ(delinearize(linearize(index, shape), shape), index);
  EXPECT_EQ(linearize(index, shape).strideAlong(index[1]), m);
  EXPECT_EQ(floorDiv(index[1], 2).strideAlong(index[1]), std::nullopt);
}

TEST(Dim, Bounds) {
  Dim i = Dim::variable("i", 10);
  EXPECT_EQ(boundsOf(3 - i * 2).low, -15);
  EXPECT_EQ(boundsOf(3 - i * 2).high, 3);
  EXPECT_EQ(boundsOf(min(n, 7)).high, 7);
  EXPECT_EQ(max(n + 1, 0), n + 1);
  EXPECT_TRUE(isNonNegative(n - 1 - Dim::variable("j", n)));
  EXPECT_FALSE(isNonNegative(n - 1));
  EXPECT_FALSE(isNonNegative(n - m));
}

TEST(Dim, PaddingToAMultipleStaysShort) {
  Dim size = floorDiv(n, 4), padded = size + mod(7 - mod(size, 7), 7);
  EXPECT_EQ(boundsOf(mod(size, 7)).low, 0);
  EXPECT_EQ(boundsOf(mod(size, 7)).high, 6);
  EXPECT_EQ(padded, ceilDiv(size, 7) * 7);
  EXPECT_EQ(min(padded, size), size);
}

TEST(Dim, ThePiecesOfARollAddUp) {
  for (const Dim &cut : {min(n, 3), max(n - 3, 0)})
    EXPECT_EQ(max(n - cut, 0) + cut, n);
}

TEST(Dim, AQuotientIsEstimatedLikeAnyOpenSize) {
  EXPECT_EQ(estimate(floorDiv(n, 320) * m), estimate(n * m));
  EXPECT_GT(estimate(floorDiv(n - 400, 320)), estimate(n) / 2);
  EXPECT_EQ(estimate(floorDiv(n * m + 1, 2)), estimate(n * m) / 2);
  EXPECT_EQ(estimate(mod(n, 16)), 0);
}

TEST(Dim, PrintsAndParses) {
  EXPECT_EQ((n * m * 2 - n + 3).str(), "2*m*n - n + 3");
  EXPECT_EQ(Dim::parse(" floordiv(n+1,2) * -3"), ceilDiv(n, 2) * -3);
  for (const char *text : {"", "n +", "n m", "min(n)", "pow(n, 2)"})
    EXPECT_THROW(Dim::parse(text), Error) << text;
}

TEST(Dim, OverflowThrows) {
  EXPECT_THROW(Dim(Interval::kInfinity) + 1, Error);
  EXPECT_THROW(n * Interval::kInfinity * 2, Error);
}

/// An expression as `Dim` simplifies it, beside its value by plain arithmetic.
struct Sample {
  Dim dim;
  int64_t value;
};

Sample randomExpression(Random &random, const std::vector<Sample> &leaves, int depth) {
  if (depth == 0 || random.oneIn(5)) {
    int64_t constant = random.between(-6, 12);
    return random.oneIn(3) ? Sample{constant, constant} : random.pick(leaves);
  }
  Sample a = randomExpression(random, leaves, depth - 1);
  Sample b = randomExpression(random, leaves, depth - 1);
  int64_t constant = random.between(1, 8);
  Sample divisor = random.oneIn(3) ? leaves[0] : Sample{constant, constant};
  auto quotient = static_cast<int64_t>(
      std::floor(static_cast<double>(a.value) / static_cast<double>(divisor.value)));
  return random.pick<Sample>({{a.dim + b.dim, a.value + b.value},
                              {a.dim - b.dim, a.value - b.value},
                              {a.dim * b.dim, a.value * b.value},
                              {a.dim * divisor.dim + b.dim, a.value * divisor.value + b.value},
                              {floorDiv(a.dim, divisor.dim), quotient},
                              {mod(a.dim, divisor.dim), a.value - quotient * divisor.value},
                              {min(a.dim, b.dim), std::min(a.value, b.value)},
                              {max(a.dim, b.dim), std::max(a.value, b.value)}});
}

TEST(Dim, SimplificationAndBoundsAgreeWithArithmetic) {
  for (uint64_t seed = firstSeed(); seed < firstSeed() + 5000 && !HasFailure(); ++seed) {
    Random random(seed);
    SymbolValues values{{"n", random.between(1, 9)}, {"m", random.between(0, 9)}};
    values["i"] = random.between(0, values["n"] - 1);
    values["j"] = random.between(0, 3);
    std::vector<Sample> leaves{{n, values["n"]},
                               {m, values["m"]},
                               {Dim::variable("i", n), values["i"]},
                               {Dim::variable("j", 4), values["j"]}};
    auto [dim, value] = randomExpression(random, leaves, 3);
    SCOPED_TRACE(fmt::format("OPWEAVE_SEED={}: {}", seed, dim.str()));
    EXPECT_EQ(evaluate(dim, values), value);
    EXPECT_EQ(evaluate(Dim::parse(dim.str()), values), value);
    EXPECT_LE(boundsOf(dim).low, value);
    EXPECT_GE(boundsOf(dim).high, value);
    EXPECT_FALSE(value < 0 && isNonNegative(dim));
    EXPECT_FALSE(isNonNegative(dim - value - 1));
    EXPECT_FALSE(isNonNegative(value - dim - 1));
  }
}

} // namespace
} // namespace opweave::test
