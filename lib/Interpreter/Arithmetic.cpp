// Elementwise functions, reductions and sequential ops, on doubles and on 64-bit integers.
#include "Evaluate.h"
#include "opweave/Dialect/Functions.h"
#include "opweave/Support/Encodings.h"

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

double apply(Function function, double a, double b, ElementType) {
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
  case Atan:
    return std::atan(a);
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

int64_t apply(Function function, int64_t a, int64_t b, ElementType type) {
  // 128 bits hold every result, signed or not, and narrowing wraps it.
  auto widen = [&](int64_t value) {
    return type.isSigned() ? __int128{value} : __int128{static_cast<uint64_t>(value)};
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
  case ShiftLeft:
    return static_cast<int64_t>(x << std::min<uint64_t>(b, 64));
  case ShiftRight:
    return static_cast<int64_t>(x >> std::min<uint64_t>(b, 64));
  case MulHigh:
    return static_cast<int64_t>((x * y + (1 << 30)) >> 31);
  case BitCount:
    return std::popcount(static_cast<uint64_t>(a) << (64 - 8 * type.bytes));
  default:
    return static_cast<int64_t>(applyCommon(function, x, y));
  }
}

template <typename T>
void map(Function function, Operands operands, HostTensor &result) {
  std::array<std::vector<T>, 3> values;
  ElementType type = operands.back().type();
  for (int64_t first = 0; first < result.size(); first += kChunk) {
    int64_t count = std::min(kChunk, result.size() - first);
    for (size_t i = 0; i < operands.size(); ++i) {
      values[i].resize(count);
      operands[i].read<T>(first, values[i]);
    }
    std::vector<T> &a = values[0], &b = values[operands.size() - 1];
    for (int64_t i = 0; i < count; ++i)
      a[i] = function == Select ? (a[i] != 0 ? values[1][i] : b[i])
                                : apply(function, a[i], b[i], type);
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

void cast(const HostTensor &input, HostTensor &result);

/// Through doubles, which have every value of an encoded type.
void castEncoded(const HostTensor &input, HostTensor &result) {
  for (int64_t first = 0; first < result.size(); first += kChunk) {
    int64_t count = std::min(kChunk, result.size() - first);
    HostTensor part(input.type(), {count}, input.data() + first * input.type().bytes, nullptr);
    HostTensor target(result.type(), {count}, result.data() + first * result.type().bytes, nullptr);
    if (input.type().isEncoded()) {
      cast(HostTensor::of(kFloat64, {count}, part.values<double>()), target);
    } else if (isReal(result.type())) {
      target.write<double>(0, part.values<double>());
    } else {
      HostTensor bytes(kUInt8, {count}, target.data(), nullptr);
      cast(part, bytes);
      for (char &byte : std::span(bytes.data(), count))
        byte = static_cast<char>(byte & ((1 << bitsOf(result.type())) - 1));
    }
  }
}

void cast(const HostTensor &input, HostTensor &result) {
  if (input.type().isEncoded() || result.type().isEncoded())
    return castEncoded(input, result);
  visitStorageType(input.type(), [&]<typename From>(From) {
    visitStorageType(result.type(), [&]<typename To>(To) {
      const auto *from = reinterpret_cast<const From *>(input.data());
      std::transform(from, from + input.size(), reinterpret_cast<To *>(result.data()), [&](From x) {
        if (result.type().isBool())
          return static_cast<To>(x != 0);
        if constexpr (!std::is_integral_v<From> && std::is_integral_v<To>)
          return static_cast<To>(truncate(x, !std::is_same_v<To, uint64_t>));
        else
          return static_cast<To>(x);
      });
    });
  });
}

template <typename T>
void reduce(weave::ReduceOp op, Operands operands, HostTensor &result) {
  const HostTensor &input = operands[0];
  // For each input element, the position that a walk with these strides has there.
  auto positions = [&](const std::vector<int64_t> &strides, int64_t count) {
    HostTensor spread(kInt64, input.shape());
    copyStrided(input.shape(), HostTensor::of(kInt64, {count}, identityOrder(count)), {0, strides},
                spread, {0, rowMajorStrides(input.shape())});
    return spread.values<int64_t>();
  };
  std::vector<int64_t> strides = rowMajorStrides(result.shape());
  for (int64_t axis : op.getAxes())
    strides[axis] = 0;
  std::vector<int64_t> targets = positions(strides, result.size());
  std::vector<bool> counts(input.size(), true);
  for (auto [axis, limit] : llvm::zip(op.getAxes(), operands.subspan(1))) {
    std::vector<int64_t> alongAxis(strides.size()), limits = limit.template values<int64_t>();
    alongAxis[axis] = 1;
    for (auto [i, position] : llvm::enumerate(positions(alongAxis, input.shape()[axis])))
      counts[i] = counts[i] && position < limits[targets[i]];
  }

  Function function = op.getFunction();
  std::vector<T> totals(result.size(), weave::identityOf(function, input.type()).values<T>()[0]);
  for (auto [i, value] : llvm::enumerate(input.values<T>()))
    if (counts[i])
      totals[targets[i]] = apply(function, totals[targets[i]], value, input.type());
  result.write<T>(0, totals);
}

/// Calls `visit` with each line along axis 1 of `input`, and stores the line that it returns.
template <typename T, typename Visit>
void forEachLine(const HostTensor &input, HostTensor &result, Visit &&visit) {
  int64_t length = input.shape()[1], resultLength = result.shape()[1], inner = input.shape()[2];
  std::vector<T> from = input.values<T>(), to(result.size()), line(length);
  for (int64_t i = 0; i < input.shape()[0] * inner; ++i) {
    for (int64_t j = 0; j < length; ++j)
      line[j] = from[(i / inner * length + j) * inner + i % inner];
    std::vector<T> done = visit(line, i / inner, i % inner);
    for (int64_t j = 0; j < resultLength; ++j)
      to[(i / inner * resultLength + j) * inner + i % inner] = done[j];
  }
  result.write<T>(0, to);
}

template <typename T>
void sequential(mlir::Operation *op, Operands operands, HostTensor &result) {
  ElementType type = operands[0].type();
  if (auto scan = llvm::dyn_cast<weave::ScanOp>(op))
    return forEachLine<T>(operands[0], result, [&](std::vector<T> line, int64_t, int64_t) {
      T total = weave::identityOf(scan.getFunction(), type).values<T>()[0];
      for (size_t step = 0; step < line.size(); ++step) {
        T &value = line[scan.getReverse() ? line.size() - 1 - step : step];
        T before = std::exchange(total, apply(scan.getFunction(), total, value, type));
        value = scan.getExclusive() ? before : total;
      }
      return line;
    });
  if (auto scatter = llvm::dyn_cast<weave::ScatterOp>(op)) {
    std::vector<int64_t> indices = operands[1].values<int64_t>();
    std::vector<T> updates = operands[2].values<T>();
    return forEachLine<T>(operands[0], result, [&](std::vector<T> line, int64_t i, int64_t k) {
      for (auto [j, at] : llvm::enumerate(indices)) {
        T update = updates[(i * indices.size() + j) * result.shape()[2] + k];
        if (at >= 0 && at < std::ssize(line))
          line[at] = scatter.getAdds() ? apply(Add, line[at], update, type) : update;
      }
      return line;
    });
  }
  forEachLine<T>(operands[0], result, [&](const std::vector<T> &line, int64_t, int64_t) {
    std::vector<int64_t> order = identityOrder(std::ssize(line));
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      return line[a] == line[b] ? a < b : apply(Less, line[b], line[a], type) != 0;
    });
    return std::vector<T>(order.begin(), order.end());
  });
}

} // namespace

void evaluateElementwise(Function function, Operands operands, HostTensor &result) {
  if (function == Cast)
    cast(operands[0], result);
  else if (function == Bitcast)
    std::copy_n(operands[0].data(), result.byteCount(), result.data());
  else if (operands.back().type().isFloat())
    map<double>(function, operands, result);
  else
    map<int64_t>(function, operands, result);
}

void evaluateReduce(weave::ReduceOp op, Operands operands, HostTensor &result) {
  (operands[0].type().isFloat() ? reduce<double> : reduce<int64_t>)(op, operands, result);
}

void evaluateSequential(mlir::Operation *op, Operands operands, HostTensor &result) {
  (operands[0].type().isFloat() ? sequential<double> : sequential<int64_t>)(op, operands, result);
}

} // namespace opweave::interpreter
