#include "opweave/Codegen/OnlineSoftmax.h"

#include "opweave/Codegen/Arithmetic.h"

namespace opweave::codegen {
namespace {

using enum weave::Function;
using mlir::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value apply(KernelBuilder &b, weave::Function function, llvm::SmallVector<Value, 3> operands) {
  return emitFunction(b, function, kFloat32, std::move(operands));
}

Value number(KernelBuilder &b, double value) { return b.constant(b.getF32Type(), value); }

} // namespace

OnlineSoftmax::OnlineSoftmax(KernelBuilder &builder, mlir::Type type)
    : maximum(builder, builder.constant(type, -kInfinity)), sum(builder, builder.constant(type, 0)),
      b(builder), earlierMaximum(builder, maximum.get()) {}

// A NaN need not reach the maximum: it reaches the sum.
void OnlineSoftmax::see(Value score) const {
  maximum.set(apply(b, Select, {apply(b, Less, {maximum.get(), score}), score, maximum.get()}));
}

Value OnlineSoftmax::rescale() {
  // While all keys so far are masked, a shift by their maximum would give NaN.
  Value now = maximum.get();
  shift = apply(b, Select, {apply(b, Equal, {now, number(b, -kInfinity)}), number(b, 0), now});
  Value factor = apply(b, Exp, {apply(b, Sub, {earlierMaximum.get(), shift})});
  earlierMaximum.set(now);
  sum.set(apply(b, Mul, {sum.get(), factor}));
  return factor;
}

Value OnlineSoftmax::weigh(Value score) const {
  Value weight = apply(b, Exp, {apply(b, Sub, {score, shift})});
  sum.set(apply(b, Add, {sum.get(), weight}));
  return weight;
}

Normalizer::Normalizer(KernelBuilder &builder, Value sum, const Dim &keys, bool zeroesNan)
    : b(builder) {
  // With no keys at all, the result is a sum of nothing.
  Value isWeighted =
      zeroesNan ? apply(b, Less, {number(b, 0), sum}) : b.holds(std::array{keys - 1});
  factor = apply(b, Select, {isWeighted, apply(b, Div, {number(b, 1), sum}), number(b, 0)});
  isKept = zeroesNan ? apply(b, Equal, {sum, sum}) : nullptr;
}

Value Normalizer::operator()(Value total) const {
  return apply(b, Mul, {isKept ? apply(b, Select, {isKept, total, number(b, 0)}) : total, factor});
}

} // namespace opweave::codegen
