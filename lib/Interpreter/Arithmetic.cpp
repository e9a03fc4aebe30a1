// Elementwise functions and reductions, on doubles and on 64-bit integers.
#include "Evaluate.h"
#include "opweave/Dialect/Functions.h"

#include <cmath>

namespace opweave::interpreter {
namespace {

using enum weave::Function;
using weave::Function;

constexpr int64_t kChunk = 1024;

template <typename T>
T applyCommon(Function function, T a, T b) {
  switch (function) {
  case Min:
    return a < b || a != a ? a : b;
  case Max:
    return a > b || a != a ? a : b;
  case Equal:
    return a == b;
  case Less:
    return a < b;
  case LessEqual:
    return a <= b;
  default:
    llvm_unreachable("the verifier admits no other function for this type");
  }
}

double apply(Function function, double a, double b, bool /*isSigned*/) {
  switch (function) {
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Div:
    return a / b;
  case Rem:
    return std::fmod(a, b);
  case Pow:
    return std::pow(a, b);
  case Neg:
    return -a;
  case Abs:
    return std::abs(a);
  case Sqrt:
    return std::sqrt(a);
  case Exp:
    return std::exp(a);
  case Log:
    return std::log(a);
  case Tanh:
    return std::tanh(a);
  case Erf:
    return std::erf(a);
  case Sin:
    return std::sin(a);
  case Cos:
    return std::cos(a);
  case Floor:
    return std::floor(a);
  case Ceil:
    return std::ceil(a);
  case Round:
    return std::nearbyint(a);
  default:
    return applyCommon(function, a, b);
  }
}

int64_t apply(Function function, int64_t a, int64_t b, bool isSigned) {
  // 128 bits hold every result, signed or not, and narrowing wraps it.
  auto widen = [&](int64_t value) {
    return isSigned ? __int128{value} : __int128{static_cast<uint64_t>(value)};
  };
  __int128 x = widen(a), y = widen(b);
  switch (function) {
  case Add:
    return static_cast<int64_t>(x + y);
  case Sub:
    return static_cast<int64_t>(x - y);
  case Mul:
    return static_cast<int64_t>(__int128{a} * b);
  case Div:
    return y == 0 ? 0 : static_cast<int64_t>(x / y);
  case Rem:
    return y == 0 ? 0 : static_cast<int64_t>(x % y);
  case Neg:
    return static_cast<int64_t>(-x);
  case Abs:
    return static_cast<int64_t>(x < 0 ? -x : x);
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  default:
    return static_cast<int64_t>(applyCommon(function, x, y));
  }
}

template <typename T>
void map(Function function, Operands operands, HostTensor &result) {
  std::array<std::vector<T>, 3> values;
  bool isSigned = operands.back().type().isSigned();
  for (int64_t first = 0; first < result.size(); first += kChunk) {
    int64_t count = std::min(kChunk, result.size() - first);
    for (size_t i = 0; i < operands.size(); ++i) {
      values[i].resize(count);
      operands[i].read<T>(first, values[i]);
    }
    std::vector<T> &a = values[0], &b = values[operands.size() - 1];
    for (int64_t i = 0; i < count; ++i)
      a[i] = function == Select ? (a[i] != 0 ? values[1][i] : b[i])
                                : apply(function, a[i], b[i], isSigned);
    result.write<T>(first, a);
  }
}

int64_t truncate(double value, bool isSigned) {
  if (std::isnan(value) || (!isSigned && value <= 0))
    return 0;
  if (!isSigned)
    return static_cast<int64_t>(value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value));
  return value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(value, -0x1p63));
}

void cast(const HostTensor &input, HostTensor &result) {
  visitStorageType(input.type(), [&]<typename From>(From) {
    visitStorageType(result.type(), [&]<typename To>(To) {
      const auto *from = reinterpret_cast<const From *>(input.data());
      std::transform(from, from + input.size(), reinterpret_cast<To *>(result.data()), [&](From x) {
        if (result.type().isBool())
          return static_cast<To>(x != 0);
        if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>)
          return static_cast<To>(truncate(x, !std::is_same_v<To, uint64_t>));
        else
          return static_cast<To>(x);
      });
    });
  });
}

template <typename T>
void reduce(Function function, const HostTensor &input, HostTensor &result) {
  // Which result each input element goes to: the result's positions, broadcast.
  std::vector<int64_t> strides = rowMajorStrides(result.shape());
  for (size_t axis = 0; axis < strides.size(); ++axis)
    strides[axis] *= result.shape()[axis] != 1;
  HostTensor targets(kInt64, input.shape());
  copyStrided(input.shape(), HostTensor::of(kInt64, result.shape(), identityOrder(result.size())),
              {0, strides}, targets, {0, rowMajorStrides(input.shape())});

  std::vector<T> totals(result.size(), weave::identityOf(function, input.type()).values<T>()[0]);
  for (auto [value, target] : llvm::zip(input.values<T>(), targets.values<int64_t>()))
    totals[target] = apply(function, totals[target], value, input.type().isSigned());
  result.write<T>(0, totals);
}

} // namespace

void evaluateElementwise(Function function, Operands operands, HostTensor &result) {
  if (function == Cast)
    cast(operands[0], result);
  else if (operands.back().type().isFloat())
    map<double>(function, operands, result);
  else
    map<int64_t>(function, operands, result);
}

void evaluateReduce(Function function, const HostTensor &input, HostTensor &result) {
  if (input.type().isFloat())
    reduce<double>(function, input, result);
  else
    reduce<int64_t>(function, input, result);
}

} // namespace opweave::interpreter
