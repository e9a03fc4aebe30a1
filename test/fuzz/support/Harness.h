#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <string_view>

namespace opweave::fuzz {

/// Each harness defines it. An `Error` is a refusal, and any other way of failing is a finding.
void tryInput(std::string_view bytes);

[[noreturn]] void reportFinding(const std::string &what);

/// What a mutator draws.
class Choices {
public:
  explicit Choices(unsigned seed) : engine(seed) {}

  size_t below(size_t count) { return engine() % count; }
  template <typename Range>
  auto &oneOf(Range &all) {
    return all[below(std::size(all))];
  }
  int64_t integer() {
    using Limits = std::numeric_limits<int64_t>;
    static constexpr std::array<int64_t, 11> kLarge{
        17,        255,       65536,     1 << 20,       INT32_MAX,    INT32_MIN,
        1LL << 32, 1LL << 39, 1LL << 62, Limits::max(), Limits::min()};
    return below(3) == 0 ? oneOf(kLarge) : static_cast<int64_t>(below(13)) - 4;
  }
  double real() {
    using Limits = std::numeric_limits<double>;
    static constexpr std::array kAwkward{
        0.0, -1.0, 0.5, 3.0, 1e-30, 1e9, 1e30, Limits::infinity(), Limits::quiet_NaN()};
    return oneOf(kAwkward);
  }

private:
  std::mt19937 engine;
};

/// Each changes a few values and keeps the syntax. They throw an `Error` if `bytes` lack that.
std::string mutateJson(std::string_view bytes, Choices &choices);
std::string mutateOnnx(std::string_view bytes, Choices &choices);

/// The body of `LLVMFuzzerCustomMutator`. It leaves some of the turns to libFuzzer's own.
size_t mutateWith(std::string (*mutate)(std::string_view, Choices &), uint8_t *data, size_t size,
                  size_t room, unsigned seed);

/// Reads a model as if from the file `name`, and compiles it as far as its kernels' loops.
void compileModel(const std::string &name, std::string_view bytes,
                  std::string_view definitions = "");

} // namespace opweave::fuzz
