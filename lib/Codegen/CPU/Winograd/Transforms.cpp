#include "Transforms.h"

#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

namespace opweave::cpu::winograd {
namespace {

using namespace codegen;
using mlir::Value;
using weave::Function;

struct Term {
  double factor;
  Value value;
};

/// Starts from a term that needs no multiplication, if there is one.
Value sumOf(KernelBuilder &b, std::vector<Term> terms) {
  auto is = [](const Term &term, float factor) {
    return static_cast<float>(term.factor) == factor;
  };
  std::erase_if(terms, [&](const Term &term) { return is(term, 0); });
  auto plain = llvm::find_if(terms, [&](const Term &term) { return is(term, 1); });
  if (plain != terms.end())
    std::iter_swap(terms.begin(), plain);
  ElementType element = mlir::getElementTypeOrSelf(terms[0].value).isInteger() ? kInt32 : kFloat32;
  Value sum;
  for (const Term &term : terms) {
    auto factor = [&] {
      return b.constant(term.value.getType(),
                        element.isFloat() ? term.factor : std::round(term.factor));
    };
    if (!sum)
      sum = is(term, 1) ? term.value
                        : emitFunction(b, Function::Mul, element, {factor(), term.value});
    else if (is(term, 1) || is(term, -1))
      sum =
          emitFunction(b, is(term, 1) ? Function::Add : Function::Sub, element, {sum, term.value});
    else
      sum = emitMultiplyAdd(b, factor(), term.value, sum);
  }
  return sum;
}

/// Of the values at `first`, `first + 2` and so on.
Value sumOfEveryOther(KernelBuilder &b, const std::vector<double> &factors, const Values &values,
                      size_t first) {
  std::vector<Term> terms;
  for (size_t i = 0; i < factors.size() && first + 2 * i < values.size(); ++i)
    terms.push_back({factors[i], values[first + 2 * i]});
  return sumOf(b, terms);
}

void appendPair(KernelBuilder &b, Values &values, Value even, double point, Value odd) {
  for (double factor : {point, -point})
    values.push_back(sumOf(b, {{1, even}, {factor, odd}}));
}

/// The same bits, as vectors of `element`, if the filter is exact.
Values reinterpreted(KernelBuilder &b, const MinimalFilter &filter, Values values,
                     ElementType element) {
  for (Value &value : filter.isExact ? std::span(values) : std::span<Value>()) {
    int64_t bytes = KernelBuilder::laneCount(value) *
                    mlir::getElementTypeOrSelf(value).getIntOrFloatBitWidth() / 8;
    value =
        mlir::vector::BitCastOp::create(b, b.registerType(element, bytes / element.bytes), value);
  }
  return values;
}

} // namespace

Values transformInputs(KernelBuilder &b, const MinimalFilter &filter, const Values &words) {
  if (filter.points() == 1)
    return words;
  Values inputs = reinterpreted(b, filter, words, kInt16);
  std::vector<double> all = filter.vanishingAtPairs(-1);
  Values values{sumOfEveryOther(b, all, inputs, 0)};
  for (auto [pair, point] : llvm::enumerate(filter.pairs())) {
    std::vector<double> others = filter.vanishingAtPairs(static_cast<int64_t>(pair));
    Value even = sumOfEveryOther(b, others, inputs, 2);
    appendPair(b, values, even, point, sumOfEveryOther(b, others, inputs, 1));
  }
  values.push_back(sumOfEveryOther(b, all, inputs, 1));
  return reinterpreted(b, filter, values, kInt32);
}

Values transformTaps(KernelBuilder &b, const MinimalFilter &filter, const Values &words) {
  if (filter.points() == 1)
    return words;
  Values taps = reinterpreted(b, filter, words, kInt16);
  Values values{taps.front()};
  for (int64_t point = 1; point + 1 < filter.points(); point += 2) {
    std::array<std::vector<Term>, 2> parts;
    for (int64_t tap = 0; tap < filter.taps; ++tap)
      parts[tap % 2].push_back({filter.tapFactor(point, tap), taps[tap]});
    Value even = sumOf(b, parts[0]);
    appendPair(b, values, even, 1, sumOf(b, parts[1]));
  }
  values.push_back(taps.back());
  return reinterpreted(b, filter, values, kInt32);
}

Values transformProducts(KernelBuilder &b, const MinimalFilter &filter, const Values &products) {
  if (filter.points() == 1)
    return products;
  // Each pair becomes its sum, which the even outputs need, and its difference.
  int64_t last = filter.points() - 1;
  Values parts{products.front()};
  for (int64_t point = 1; point < last; point += 2)
    appendPair(b, parts, products[point], 1, products[point + 1]);
  Values outputs;
  for (int64_t output = 0; output < filter.outputs; ++output) {
    std::vector<Term> terms{{filter.productFactor(output, 0), products.front()},
                            {filter.productFactor(output, last), products.back()}};
    for (int64_t point = 1; point < last; point += 2)
      terms.push_back({filter.productFactor(output, point), parts[point + output % 2]});
    outputs.push_back(sumOf(b, terms));
  }
  return outputs;
}

} // namespace opweave::cpu::winograd
