#include "opweave/Codegen/Arithmetic.h"

#include "EncodedCasts.h"
#include "ScalarMath.h"
#include "VectorMath.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace opweave::codegen {
namespace {

using namespace mlir::arith;
namespace math = mlir::math;
using mlir::Value;
using weave::Function;
using enum weave::Function;

bool isNumber(Value value) {
  if (auto splat = value.getDefiningOp<mlir::vector::BroadcastOp>())
    value = splat.getSource();
  llvm::APFloat constant(0.0);
  return mlir::matchPattern(value, mlir::m_ConstantFloat(&constant)) && !constant.isNaN();
}

/// Vulkan has no test for "unordered" alone.
Value isNan(KernelBuilder &b, Value x) { return CmpFOp::create(b, CmpFPredicate::UNE, x, x); }

/// Propagates NaN. Against a constant, that is a single instruction even on x86.
Value emitExtreme(KernelBuilder &b, CmpFPredicate beats, Value x, Value y) {
  if (isNumber(x))
    std::swap(x, y);
  Value winner = SelectOp::create(b, CmpFOp::create(b, beats, y, x), y, x);
  return isNumber(y) ? winner : SelectOp::create(b, isNan(b, y), y, winner);
}

/// Null where `emitFloat` makes no call.
Value emitWithoutLibrary(Function function, const Number &x, Value y) {
  if (function == Rem || function == Pow)
    return (function == Rem ? scalar::remainder : scalar::power)(x, {x.b, y, x.element}).value;
  if (x.element == kFloat32)
    return nullptr;
  switch (function) {
  case Exp:
    return scalar::exp(x).value;
  case Log:
    return emitLog(*x.b, x.value);
  case Tanh:
    return scalar::tanh(x).value;
  case Erf:
    return scalar::erf(x).value;
  case Sin:
  case Cos:
    return scalar::sine(x, function == Cos).value;
  case Atan:
    return emitAtan(*x.b, x.value);
  default:
    return nullptr;
  }
}

Value emitFloat(KernelBuilder &b, Function function, bool isSingle, Value x, Value y) {
  if (!b.hasMathLibrary)
    if (Value result = emitWithoutLibrary(function, {&b, x, isSingle ? kFloat32 : kFloat64}, y))
      return result;
  switch (function) {
  case Add:
    return AddFOp::create(b, x, y);
  case Sub:
    return SubFOp::create(b, x, y);
  case Mul:
    return MulFOp::create(b, x, y);
  case Div:
    return DivFOp::create(b, x, y);
  case Rem:
    return RemFOp::create(b, x, y);
  case Min:
    return emitExtreme(b, CmpFPredicate::OLT, x, y);
  case Max:
    return emitExtreme(b, CmpFPredicate::OGT, x, y);
  case Pow:
    return math::PowFOp::create(b, x, y);
  case Neg:
    return NegFOp::create(b, x);
  case Abs:
    return math::AbsFOp::create(b, x);
  case Sqrt:
    return math::SqrtOp::create(b, x);
  case Exp:
    return isSingle ? emitExp(b, x) : math::ExpOp::create(b, x);
  case Log:
    return isSingle ? emitLog(b, x) : math::LogOp::create(b, x);
  case Tanh:
    return isSingle ? emitTanh(b, x) : math::TanhOp::create(b, x);
  case Erf:
    return isSingle ? emitErf(b, x) : math::ErfOp::create(b, x);
  case Sin:
    return isSingle ? emitSine(b, x, false) : math::SinOp::create(b, x);
  case Cos:
    return isSingle ? emitSine(b, x, true) : math::CosOp::create(b, x);
  case Atan:
    return isSingle ? emitAtan(b, x) : math::AtanOp::create(b, x);
  case Floor:
    return math::FloorOp::create(b, x);
  case Ceil:
    return math::CeilOp::create(b, x);
  case Round:
    return math::RoundEvenOp::create(b, x);
  case Equal:
    return CmpFOp::create(b, CmpFPredicate::OEQ, x, y);
  case Less:
    return CmpFOp::create(b, CmpFPredicate::OLT, x, y);
  case LessEqual:
    return CmpFOp::create(b, CmpFPredicate::OLE, x, y);
  default:
    llvm_unreachable("the verifier admits no other function for floats");
  }
}

/// The hardware traps on a divisor of 0, and on the lowest value over -1.
Value emitDivision(KernelBuilder &b, Function function, bool isSigned, Value x, Value y) {
  auto number = [&](double value) { return b.constant(x.getType(), value); };
  Value isSpecial = CmpIOp::create(b, CmpIPredicate::eq, y, number(0));
  if (isSigned)
    isSpecial = OrIOp::create(b, isSpecial, CmpIOp::create(b, CmpIPredicate::eq, y, number(-1)));
  Value safe = SelectOp::create(b, isSpecial, number(1), y);
  if (function == Rem)
    return isSigned ? RemSIOp::create(b, x, safe) : Value(RemUIOp::create(b, x, safe));
  Value quotient = isSigned ? DivSIOp::create(b, x, safe) : Value(DivUIOp::create(b, x, safe));
  return SelectOp::create(b, isSpecial, MulIOp::create(b, x, y), quotient);
}

/// LLVM leaves a shift by the width or more undefined.
Value emitShift(KernelBuilder &b, Function function, bool isSigned, Value x, Value y) {
  Value most = b.constant(x.getType(), mlir::getElementTypeOrSelf(x).getIntOrFloatBitWidth() - 1);
  if (function == ShiftRight && isSigned)
    return ShRSIOp::create(b, x, MinUIOp::create(b, y, most));
  Value shifted = function == ShiftLeft ? ShLIOp::create(b, x, y) : Value(ShRUIOp::create(b, x, y));
  return SelectOp::create(b, CmpIOp::create(b, CmpIPredicate::ule, y, most), shifted,
                          b.constant(x.getType(), 0));
}

/// Even and odd lanes are multiplied where they lie, which spares widening and narrowing them.
Value emitMulHigh(KernelBuilder &b, Value x, Value y) {
  int64_t count = KernelBuilder::laneCount(x);
  mlir::Type wide =
      count == 1 ? b.getI64Type() : mlir::Type(mlir::VectorType::get({count / 2}, b.getI64Type()));
  auto rounded = [&](Value p, Value q) -> Value {
    Value sum = AddIOp::create(b, MulIOp::create(b, p, q), b.constant(wide, 1 << 30));
    return ShRUIOp::create(b, sum, b.constant(wide, 31));
  };
  if (count == 1)
    return TruncIOp::create(b, x.getType(),
                            rounded(ExtSIOp::create(b, wide, x), ExtSIOp::create(b, wide, y)));
  auto half = [&](int64_t odd) -> Value {
    auto widened = [&](Value value) -> Value {
      Value pairs = mlir::vector::BitCastOp::create(b, wide, value);
      return ShRSIOp::create(b, ShLIOp::create(b, pairs, b.constant(wide, odd ? 0 : 32)),
                             b.constant(wide, 32));
    };
    return mlir::vector::BitCastOp::create(b, x.getType(), rounded(widened(x), widened(y)));
  };
  std::vector<int64_t> lanes = identityOrder(count);
  for (int64_t &lane : lanes)
    lane += lane % 2 * (count - 1);
  Value even = half(0);
  return mlir::vector::ShuffleOp::create(b, even, half(1), lanes);
}

Value emitInteger(KernelBuilder &b, Function function, bool isSigned, Value x, Value y) {
  switch (function) {
  case Add:
    return AddIOp::create(b, x, y);
  case Sub:
    return SubIOp::create(b, x, y);
  case Mul:
    return MulIOp::create(b, x, y);
  case Div:
  case Rem:
    return emitDivision(b, function, isSigned, x, y);
  case Min:
    return isSigned ? MinSIOp::create(b, x, y) : Value(MinUIOp::create(b, x, y));
  case Max:
    return isSigned ? MaxSIOp::create(b, x, y) : Value(MaxUIOp::create(b, x, y));
  case Neg:
    return SubIOp::create(b, b.constant(x.getType(), 0), x);
  case Abs:
    return isSigned ? math::AbsIOp::create(b, x) : x;
  case Equal:
    return CmpIOp::create(b, CmpIPredicate::eq, x, y);
  case Less:
    return CmpIOp::create(b, isSigned ? CmpIPredicate::slt : CmpIPredicate::ult, x, y);
  case LessEqual:
    return CmpIOp::create(b, isSigned ? CmpIPredicate::sle : CmpIPredicate::ule, x, y);
  case And:
    return AndIOp::create(b, x, y);
  case Or:
    return OrIOp::create(b, x, y);
  case Xor:
    return XOrIOp::create(b, x, y);
  case ShiftLeft:
  case ShiftRight:
    return emitShift(b, function, isSigned, x, y);
  case MulHigh:
    return emitMulHigh(b, x, y);
  case BitCount:
    return math::CtPopOp::create(b, x);
  default:
    llvm_unreachable("the verifier admits no other function for integers");
  }
}

/// Saturates, and gives 0 for NaN. LLVM leaves those cases undefined.
Value emitTruncation(KernelBuilder &b, Value x, ElementType from, bool isSigned) {
  int64_t count = KernelBuilder::laneCount(x);
  mlir::Type type = b.registerType(kInt64, count);
  auto unless = [&](CmpFPredicate predicate, double bound, int64_t special, Value otherwise) {
    Value isSpecial = CmpFOp::create(b, predicate, x, b.constant(x.getType(), bound));
    return emitFunction(b, Select, from,
                        {isSpecial, b.integer(b.getI64Type(), special), otherwise});
  };
  if (!isSigned)
    return unless(CmpFPredicate::ULE, 0, 0,
                  unless(CmpFPredicate::OGE, 0x1p64, -1, FPToUIOp::create(b, type, x)));
  Value result = unless(CmpFPredicate::OGE, 0x1p63, INT64_MAX, FPToSIOp::create(b, type, x));
  result = unless(CmpFPredicate::OLE, -0x1p63, INT64_MIN, result);
  return emitFunction(b, Select, from, {isNan(b, x), b.integer(b.getI64Type(), 0), result});
}

} // namespace

Value emitFunction(KernelBuilder &b, Function function, ElementType element,
                   llvm::SmallVector<Value, 3> operands) {
  int64_t count = 1;
  for (Value operand : operands)
    count = std::max(count, KernelBuilder::laneCount(operand));
  for (Value &operand : operands)
    operand = b.splat(operand, count);
  if (function == Select)
    return SelectOp::create(b, operands[0], operands[1], operands[2]);
  if (element.isFloat())
    return emitFloat(b, function, element == kFloat32, operands.front(), operands.back());
  return emitInteger(b, function, element.isSigned(), operands.front(), operands.back());
}

Value emitCast(KernelBuilder &b, Value value, ElementType from, ElementType to) {
  if (from != to && (from.isEncoded() || to.isEncoded()))
    return castEncoded({&b, value, from}, to).value;
  mlir::Type type = b.registerType(to, KernelBuilder::laneCount(value));
  if (type == value.getType())
    return value;
  if (to.isBool()) {
    Value isZero = emitFunction(b, Equal, from, {value, b.constant(value.getType(), 0)});
    return emitFunction(b, Xor, kBool, {isZero, b.integer(b.getI1Type(), 1)});
  }
  if (from.isFloat() && to.isFloat())
    return to.bytes > from.bytes ? ExtFOp::create(b, type, value)
                                 : Value(TruncFOp::create(b, type, value));
  if (from == kFloat16 || to == kFloat16)
    return emitCast(b, emitCast(b, value, from, kFloat32), kFloat32, to);
  if (from.isFloat()) {
    // Few CPUs convert vectors to 64 bits, and nearly all values fit into 32.
    Value low = b.constant(value.getType(), to == kUInt64 ? 0 : -0x1p31);
    Value isLarge = OrIOp::create(
        b, CmpFOp::create(b, CmpFPredicate::ULT, value, low),
        CmpFOp::create(b, CmpFPredicate::OGE, value, b.constant(value.getType(), 0x1p31)));
    mlir::Type narrow = b.registerType(kInt32, KernelBuilder::laneCount(value));
    return b.choose(
        emitAcrossLanes(b, Or, kBool, isLarge), type,
        [&] { return emitCast(b, emitTruncation(b, value, from, to != kUInt64), kInt64, to); },
        [&] { return emitCast(b, FPToSIOp::create(b, narrow, value), kInt32, to); });
  }
  if (to.isFloat())
    return from.isSigned() ? SIToFPOp::create(b, type, value)
                           : Value(UIToFPOp::create(b, type, value));
  if (to.bytes < from.bytes)
    return TruncIOp::create(b, type, value);
  return from.isSigned() ? ExtSIOp::create(b, type, value) : Value(ExtUIOp::create(b, type, value));
}

Value emitMultiplyAdd(KernelBuilder &b, Value x, Value y, Value sum) {
  int64_t count = KernelBuilder::laneCount(sum);
  x = b.splat(x, count);
  y = b.splat(y, count);
  if (mlir::getElementTypeOrSelf(sum).isInteger())
    return AddIOp::create(b, MulIOp::create(b, x, y), sum);
  if (count > 1)
    return mlir::vector::FMAOp::create(b, x, y, sum);
  if (!b.hasMathLibrary)
    return math::FmaOp::create(b, x, y, sum);
  return AddFOp::create(b, MulFOp::create(b, x, y, FastMathFlags::contract), sum,
                        FastMathFlags::contract);
}

Value emitBitcast(KernelBuilder &b, Value value, ElementType to) {
  return BitcastOp::create(b, b.registerType(to, KernelBuilder::laneCount(value)), value);
}

Value emitAcrossLanes(KernelBuilder &b, Function function, ElementType element, Value vector) {
  int64_t count = KernelBuilder::laneCount(vector);
  if (count == 1)
    return vector;
  if (function == Or)
    return mlir::vector::ReductionOp::create(b, mlir::vector::CombiningKind::OR, vector);
  for (int64_t distance = count / 2; distance > 0; distance /= 2) {
    std::vector<int64_t> partners = identityOrder(count);
    for (int64_t &partner : partners)
      partner ^= distance;
    Value swapped = mlir::vector::ShuffleOp::create(b, vector, vector, partners);
    vector = emitFunction(b, function, element, {vector, swapped});
  }
  return mlir::vector::ExtractOp::create(b, vector, 0);
}

// Swaps the blocks beside the diagonal, at each block size.
void emitTransposition(KernelBuilder &b, std::span<Value> square) {
  int64_t count = std::ssize(square);
  for (int64_t distance = count / 2; distance > 0; distance /= 2) {
    std::vector<int64_t> upper, lower;
    for (int64_t lane = 0; lane < count; ++lane) {
      upper.push_back(lane & distance ? count + lane - distance : lane);
      lower.push_back(upper.back() + distance);
    }
    for (int64_t row = 0; row < count; ++row) {
      if (row & distance)
        continue;
      Value first = square[row], second = square[row + distance];
      square[row] = mlir::vector::ShuffleOp::create(b, first, second, upper);
      square[row + distance] = mlir::vector::ShuffleOp::create(b, first, second, lower);
    }
  }
}

Value emitScalar(KernelBuilder &b, const HostTensor &scalar) {
  ElementType element = scalar.type();
  if (element.isFloat())
    return b.constant(b.registerType(element), scalar.values<double>()[0]);
  return b.integer(b.registerType(element), scalar.values<int64_t>()[0]);
}

} // namespace opweave::codegen
