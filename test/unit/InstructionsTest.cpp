// What the interpreter cannot judge: the precision of the vector math, and code for other CPUs.
#include "TestModel.h"
#include "opweave/Runtime/Session.h"
#include "opweave/Support/Files.h"

#include "llvm/Support/Regex.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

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

/// In units of the spacing of floats at `exact`. Zero, infinity and NaN allow no error.
double unitsInLastPlace(double actual, double exact) {
  auto rounded = static_cast<float>(exact);
  if (actual == rounded || (std::isnan(actual) && std::isnan(exact)))
    return 0;
  if (exact == 0 || !std::isfinite(rounded) || !std::isfinite(actual))
    return Limits::infinity();
  float magnitude = std::abs(rounded);
  return std::abs(actual - exact) / (std::nextafter(magnitude, Limits::infinity()) - magnitude);
}

void expectCloseToLibrary(ops::Tensor (*function)(ops::Tensor), double (*exact)(double),
                          double allowedUnits) {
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
    if (double units = unitsInLastPlace(result, exact(argument)); units > worst)
      std::tie(worst, worstArgument) = std::pair(units, argument);
  EXPECT_LE(worst, allowedUnits) << "at " << worstArgument;
}

TEST(VectorMath, Exp) { expectCloseToLibrary(ops::exp, std::exp, 4); }
TEST(VectorMath, Log) { expectCloseToLibrary(ops::log, std::log, 4); }
TEST(VectorMath, Tanh) { expectCloseToLibrary(ops::tanh, std::tanh, 8); }
TEST(VectorMath, Erf) { expectCloseToLibrary(ops::erf, std::erf, 8); }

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
