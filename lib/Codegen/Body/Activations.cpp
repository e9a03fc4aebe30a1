#include "Activations.h"

#include "VectorMath.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/Constants.h"

#include <numbers>

namespace opweave::codegen {
namespace {

using namespace weave;
using mlir::Value;

std::optional<double> numberIn(Value tensor) {
  if (auto broadcast = tensor.getDefiningOp<BroadcastOp>())
    return numberIn(broadcast.getInput());
  auto constant = tensor.getDefiningOp<ConstantOp>();
  if (!constant || product(shapeOf(tensor)) != 1)
    return std::nullopt;
  return fromAttribute(constant.getValue()).values<double>()[0];
}

/// Empty unless `tensor` is a result of `function`.
mlir::ValueRange operandsOf(Value tensor, Function function) {
  auto op = tensor.getDefiningOp<ElementwiseOp>();
  return op && op.getFunction() == function ? op.getInputs() : mlir::ValueRange();
}

/// The `x` of `1 + function(x)`, or null.
Value argumentOfOnePlus(Value tensor, Function function) {
  mlir::ValueRange terms = operandsOf(tensor, Function::Add);
  for (size_t i = 0; i < terms.size(); ++i)
    if (mlir::ValueRange argument = operandsOf(terms[i], function);
        !argument.empty() && numberIn(terms[1 - i]) == 1)
      return argument[0];
  return nullptr;
}

/// A tensor as a number times another tensor.
struct Scaled {
  Value tensor;
  double scale = 1;

  static Scaled of(Value tensor) {
    if (mlir::ValueRange x = operandsOf(tensor, Function::Neg); !x.empty())
      return {x[0], -1};
    mlir::ValueRange factors = operandsOf(tensor, Function::Mul);
    for (size_t i = 0; i < factors.size(); ++i)
      if (std::optional<double> scale = moderateNumberIn(factors[i]))
        return {factors[1 - i], *scale};
    if (mlir::ValueRange quotient = operandsOf(tensor, Function::Div); !quotient.empty())
      if (std::optional<double> divisor = moderateNumberIn(quotient[1]))
        return {quotient[0], 1 / *divisor};
    return {tensor};
  }

  /// Regrouping with such a factor hardly moves the point at which a product overflows.
  static std::optional<double> moderateNumberIn(Value tensor) {
    std::optional<double> number = numberIn(tensor);
    return number && std::abs(*number) >= 0.5 && std::abs(*number) <= 2 ? number : std::nullopt;
  }
};

/// `height * shape(steepness * argument)`, where the shape rises from 0 to 1.
struct Curve {
  Value (*shape)(KernelBuilder &, Value);
  Value argument;
  double steepness, height;

  static std::optional<Curve> of(const KernelBuilder &b, Value tensor) {
    auto curve = [](auto shape, Value argument, double steepness, double height) {
      Scaled x = Scaled::of(argument);
      return Curve{shape, x.tensor, steepness * x.scale, height};
    };
    if (mlir::ValueRange quotient = operandsOf(tensor, Function::Div);
        !quotient.empty() && numberIn(quotient[0]) == 1)
      if (Value x = argumentOfOnePlus(quotient[1], Function::Exp))
        return curve(emitLogistic, x, -1, 1);
    if (Value x = argumentOfOnePlus(tensor, Function::Tanh))
      return curve(emitLogistic, x, 2, 2);
    if (Value x = argumentOfOnePlus(tensor, Function::Erf); x && b.hasLookUpInstruction)
      return curve(emitNormalDistribution, x, std::numbers::sqrt2, 2);
    return std::nullopt;
  }
};

} // namespace

Value emitActivation(KernelBuilder &b, Value tensor, llvm::function_ref<Value(Value)> valueOf) {
  // A GPU has the latency hidden by other threads, and Vulkan's division need not be exact at Inf.
  if (!b.hasMathLibrary || typeOf(tensor).getElement() != kFloat32)
    return nullptr;
  auto times = [&](Value x, double scale) {
    // A model's 1 / sqrt(2) is rounded.
    if (std::abs(scale - 1) < std::numeric_limits<float>::epsilon())
      return x;
    return emitFunction(b, Function::Mul, kFloat32, {x, b.constant(x.getType(), scale)});
  };
  auto emit = [&](const Curve &curve, double scale) {
    return times(curve.shape(b, times(valueOf(curve.argument), curve.steepness)),
                 curve.height * scale);
  };
  if (std::optional<Curve> curve = Curve::of(b, tensor))
    return emit(*curve, 1);
  // Exporters put the half of a GELU on either factor, or on their product.
  Scaled whole = Scaled::of(tensor);
  mlir::ValueRange factors = operandsOf(whole.tensor, Function::Mul);
  for (size_t i = 0; i < factors.size(); ++i) {
    Scaled gate = Scaled::of(factors[i]), other = Scaled::of(factors[1 - i]);
    if (std::optional<Curve> curve = Curve::of(b, gate.tensor))
      return emitFunction(
          b, Function::Mul, kFloat32,
          {valueOf(other.tensor), emit(*curve, whole.scale * gate.scale * other.scale)});
  }
  return nullptr;
}

} // namespace opweave::codegen
