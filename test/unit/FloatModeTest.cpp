// Kernels set their own floating-point mode, and leave the caller's as it was.
#include "TestModel.h"
#include "opweave/Runtime/Session.h"
#include "opweave/Support/Files.h"

#include <gtest/gtest.h>

#include <cfenv>

namespace opweave::test {
namespace {

/// Enough for two threads.
constexpr int64_t kSide = 256;
constexpr double kSubnormal = 0x1p-140;

/// Computes `x` times a diagonal matrix of `factor`, both as a matmul and as a map.
class Scaling {
public:
  explicit Scaling(double factor, bool hasStrictMath = false) {
    cpu::Target target = cpu::Target::named("native");
    target.hasStrictMath = hasStrictMath;
    std::vector<double> diagonal(kSide * kSide);
    for (int64_t i = 0; i < kSide; ++i)
      diagonal[i * kSide + i] = factor;
    TestModel model(
        [&](ModelBuilder &m) {
          ops::Tensor x = m.input({kSide, kSide});
          ops::Tensor matrix = m.graph.constant(HostTensor::of(kFloat32, {kSide, kSide}, diagonal));
          return std::vector{ops::matmul(x, matrix), x * factor};
        },
        0, {target});
    std::move(model.compilation).writeArtifact(artifact.path());
    session.emplace(artifact.path(), 2);
  }

  static std::vector<HostTensor> filledWith(double x) {
    return {HostTensor::of(kFloat32, {kSide, kSide}, std::vector(kSide * kSide, x))};
  }

  TemporaryFile artifact{"so"};
  std::optional<Session> session;
};

std::set<double> valuesIn(const HostTensor &tensor) {
  std::vector<double> values = tensor.values<double>();
  return {values.begin(), values.end()};
}

TEST(FloatMode, OnlyProductsFlushSubnormals) {
  Scaling scaling(0x1p-20);
  for (double x : {0x1p-120, 0x1p-128}) {
    std::vector<HostTensor> results = scaling.session->run(Scaling::filledWith(x));
    EXPECT_EQ(valuesIn(results[0]), std::set{0.0});
    EXPECT_EQ(valuesIn(results[1]), std::set{x * 0x1p-20});
  }
}

TEST(FloatMode, StrictMathKeepsSubnormals) {
  Scaling scaling(2, /*hasStrictMath=*/true);
  for (const HostTensor &result : scaling.session->run(Scaling::filledWith(kSubnormal)))
    EXPECT_EQ(valuesIn(result), std::set{2 * kSubnormal});
}

TEST(FloatMode, CallersModeNeitherMattersNorChanges) {
  constexpr float kFactor = 1.0F / 3, kInput = 1.7F;
  Scaling scaling(kFactor, /*hasStrictMath=*/true);
  std::vector<HostTensor> inputs = Scaling::filledWith(kInput);
  for (int rounding : {FE_UPWARD, FE_DOWNWARD}) {
    std::fesetround(rounding);
    std::feclearexcept(FE_ALL_EXCEPT);
    std::vector<HostTensor> results = scaling.session->run(inputs);
    int flags = std::fetestexcept(FE_ALL_EXCEPT);
    volatile float one = 1, tiny = 0x1p-30F;
    volatile float moved = rounding == FE_UPWARD ? one + tiny : one - tiny;
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(flags, 0);
    EXPECT_NE(float{moved}, 1);
    for (const HostTensor &result : results)
      EXPECT_EQ(valuesIn(result), std::set<double>{kFactor * kInput});
  }
}

TEST(FloatMode, CallerKeepsItsSubnormals) {
  Scaling scaling(2);
  scaling.session->run(Scaling::filledWith(1));
  volatile float x = kSubnormal;
  EXPECT_EQ(static_cast<double>(x * 2), 2 * kSubnormal);
}

TEST(FloatMode, NeonKernelsSetAndRestoreIt) {
  TestModel model([](ModelBuilder &m) { return std::vector{-m.input({64})}; }, 0,
                  {cpu::Target::named("neoverse-n1")});
  std::string assembly = llvm::StringRef(model.compilation.list(cpu::Listing::Assembly)).lower();
  EXPECT_EQ(llvm::StringRef(assembly).count("msr\tfpcr"), 2) << assembly;
}

} // namespace
} // namespace opweave::test
