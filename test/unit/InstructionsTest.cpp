// What the interpreter cannot judge: the precision of the vector math, and code for other CPUs.
#include "TestModel.h"
#include "opweave/Runtime/Session.h"
#include "opweave/Support/Files.h"

#include "llvm/Support/Regex.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>

namespace opweave::test {
namespace {

using Limits = std::numeric_limits<float>;

/// Thousands of floats from each binade of either sign, NaNs included, and the edges.
std::vector<double> floatsOfEveryMagnitude() {
  std::vector<double> values;
  for (float edge : {0.0F, 1.0F, Limits::denorm_min(), Limits::min(), Limits::max(),
                     Limits::infinity(), 88.72283F, 88.72284F, 103.97208F, 104.0F})
    values.insert(values.end(), {edge, -edge});
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 2039)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  return values;
}

/// In units of the spacing of floats at `exact`, or at `floor` if that is larger. Infinity and NaN
/// allow no error, nor does zero without a floor.
double unitsInLastPlace(double actual, double exact, double floor) {
  auto rounded = static_cast<float>(exact);
  if (actual == rounded || (std::isnan(actual) && std::isnan(exact)))
    return 0;
  float magnitude = std::max(std::abs(rounded), static_cast<float>(floor));
  if ((exact == 0 && floor == 0) || !std::isfinite(rounded) || !std::isfinite(actual))
    return Limits::infinity();
  return std::abs(actual - exact) / (std::nextafter(magnitude, Limits::infinity()) - magnitude);
}

void expectCloseToLibrary(ops::Tensor (*function)(ops::Tensor), double (*exact)(double),
                          double allowedUnits, double (*floor)(double) = nullptr) {
  std::vector<double> arguments = floatsOfEveryMagnitude();
  TestModel model(
      [&](ModelBuilder &m) { return std::vector{function(m.input({std::ssize(arguments)}))}; }, 0,
      {cpu::Target::named("native")});
  TemporaryFile artifact("so");
  std::move(model.compilation).writeArtifact(artifact.path());
  Session session(artifact.path(), 1);
  std::vector inputs{HostTensor::of(kFloat32, {std::ssize(arguments)}, arguments)};
  std::vector<double> results = session.run(inputs)[0].values<double>();
  double worst = 0, worstArgument = 0;
  for (auto [argument, result] : llvm::zip_equal(arguments, results))
    if (double units = unitsInLastPlace(result, exact(argument), floor ? floor(argument) : 0);
        units > worst)
      std::tie(worst, worstArgument) = std::pair(units, argument);
  EXPECT_LE(worst, allowedUnits) << "at " << worstArgument;
}

TEST(VectorMath, Exp) { expectCloseToLibrary(ops::exp, std::exp, 4); }
TEST(VectorMath, Log) { expectCloseToLibrary(ops::log, std::log, 4); }
TEST(VectorMath, Tanh) { expectCloseToLibrary(ops::tanh, std::tanh, 8); }
TEST(VectorMath, Erf) { expectCloseToLibrary(ops::erf, std::erf, 8); }

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

TEST(VectorMath, Sigmoid) {
  expectCloseToLibrary(ops::sigmoid, logistic, 16, [](double) { return 1e-31; });
}

TEST(VectorMath, Silu) {
  expectCloseToLibrary([](ops::Tensor x) { return x * ops::sigmoid(x); },
                       [](double x) { return x * logistic(x); }, 20, [](double) { return 1e-29; });
}

// As with 1 + erf(x) in float32, a GELU's error is a share of its argument.
double magnitudeOf(double x) { return std::min<double>(std::abs(x), Limits::max() / 2); }

TEST(VectorMath, Gelu) {
  expectCloseToLibrary(
      ops::gelu, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }, 8, magnitudeOf);
}

TEST(VectorMath, GeluWithTanh) {
  auto exact = [](double x) {
    return x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
  };
  expectCloseToLibrary(ops::geluTanh, exact, 8, magnitudeOf);
}

void expectMatmulUses(const char *cpuName, const char *instruction) {
  TestModel model(
      [](ModelBuilder &m) {
        return std::vector{ops::matmul(m.input({64, 64}), m.input({64, 64}))};
      },
      0, {cpu::Target::named(cpuName)});
  std::string assembly = model.compilation.list(cpu::Listing::Assembly);
  EXPECT_TRUE(llvm::Regex(instruction, llvm::Regex::Newline).match(assembly)) << assembly;
}

TEST(Assembly, Avx2) { expectMatmulUses("haswell", "vfmadd[0-9]+ps.*%ymm"); }
TEST(Assembly, Avx512) { expectMatmulUses("skylake-avx512", "vfmadd[0-9]+ps.*%zmm"); }
TEST(Assembly, Neon) { expectMatmulUses("neoverse-n1", "fmla.*\\.4s"); }

} // namespace
} // namespace opweave::test
