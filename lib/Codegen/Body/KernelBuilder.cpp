// Types, constants and Dims. ControlFlow.cpp and Memory.cpp have the rest of the class.
#include "opweave/Codegen/KernelBuilder.h"

#include "opweave/Support/Error.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::codegen {

namespace arith = mlir::arith;
using mlir::Value;

KernelBuilder::KernelBuilder(mlir::MLIRContext *context)
    : ImplicitLocOpBuilder(mlir::UnknownLoc::get(context), context) {}

mlir::Type KernelBuilder::registerType(ElementType element, int64_t count) {
  mlir::Type scalar = getIntegerType(element.isBool() ? 1 : element.bytes * 8);
  if (element == kFloat16)
    scalar = getF16Type();
  else if (element.isFloat())
    scalar = element == kFloat32 ? getF32Type() : mlir::Type(getF64Type());
  return count == 1 ? scalar : mlir::VectorType::get({count}, scalar);
}

Value KernelBuilder::constant(mlir::Type type, double value) {
  mlir::Type scalar = mlir::getElementTypeOrSelf(type);
  mlir::TypedAttr attribute = scalar.isInteger()
                                  ? getIntegerAttr(scalar, static_cast<int64_t>(value))
                                  : mlir::TypedAttr(getFloatAttr(scalar, value));
  if (auto vector = llvm::dyn_cast<mlir::VectorType>(type))
    attribute = mlir::SplatElementsAttr::get(vector, attribute);
  return arith::ConstantOp::create(*this, attribute);
}

Value KernelBuilder::integer(mlir::Type type, int64_t value) {
  llvm::APInt bits = llvm::APInt(64, value).trunc(type.getIntOrFloatBitWidth());
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

int64_t KernelBuilder::laneCount(Value value) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Value KernelBuilder::splat(Value value, int64_t count) {
  if (count == 1 || laneCount(value) > 1)
    return value;
  return mlir::vector::BroadcastOp::create(*this, mlir::VectorType::get({count}, value.getType()),
                                           value);
}

Value KernelBuilder::cached(const std::string &key, llvm::function_ref<Value()> compute) {
  for (const llvm::StringMap<Value> &scope : scopes)
    if (Value known = scope.lookup(key))
      return known;
  Value value = compute();
  return scopes.back()[key] = value;
}

Value KernelBuilder::multiply(Value lhs, Value rhs) {
  return arith::MulIOp::create(*this, lhs, rhs);
}

Value KernelBuilder::toIndex(Value value) {
  unsigned bits = mlir::getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  if (bits == indexBits)
    return value;
  return bits < indexBits ? Value(arith::ExtSIOp::create(*this, getIntegerType(indexBits), value))
                          : arith::TruncIOp::create(*this, getIntegerType(indexBits), value);
}

Value KernelBuilder::indexConstant(int64_t value) {
  hasIndexOverflow |= indexBits < 64 && (value > kMaxNarrowCount || value < -kMaxNarrowCount);
  return integer(getIntegerType(indexBits), value);
}

Value KernelBuilder::emitInt64(const Dim &dim) {
  if (dim.isConstant())
    return integer(getI64Type(), dim.constant());
  return indexBits == 64 ? emit(dim) : arith::ExtSIOp::create(*this, getI64Type(), emit(dim));
}

Value KernelBuilder::emitAtom(const Dim::Atom &atom) {
  if (atom.isLeaf()) {
    if (Value value = leaves.lookup(atom.text))
      return value;
    fail("the size '{}' has no value", atom.text);
  }
  return cached(atom.text, [&]() -> Value {
    Value lhs = emit(atom.lhs), rhs = emit(atom.rhs);
    int64_t count = std::max(laneCount(lhs), laneCount(rhs));
    lhs = splat(lhs, count);
    rhs = splat(rhs, count);
    Value one = constant(lhs.getType(), 1);
    switch (atom.kind) {
    case Dim::Kind::Min:
      return arith::MinSIOp::create(*this, lhs, rhs);
    case Dim::Kind::Max:
      return arith::MaxSIOp::create(*this, lhs, rhs);
    case Dim::Kind::Broadcast:
      return arith::SelectOp::create(
          *this, arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, lhs, one), rhs, lhs);
    default:
      break;
    }
    if (!atom.rhs.isConstant())
      rhs = arith::MaxSIOp::create(*this, rhs, one);
    if (isNonNegative(atom.lhs))
      return arith::DivUIOp::create(*this, lhs, rhs);
    // For a negative x, floor(x / d) is ~(~x / d).
    unsigned width = getElementTypeOrSelf(lhs).getIntOrFloatBitWidth();
    Value sign = arith::ShRSIOp::create(*this, lhs, constant(lhs.getType(), width - 1));
    Value magnitude = arith::XOrIOp::create(*this, lhs, sign);
    return arith::XOrIOp::create(*this, arith::DivUIOp::create(*this, magnitude, rhs), sign);
  });
}

Value KernelBuilder::emit(const Dim &dim) {
  // Older variables belong to outer loops. Summing them first lets LLVM hoist that part.
  auto age = [](const Dim::Term &term) {
    std::string newest;
    for (const Dim::AtomRef &atom : term.factors)
      newest = std::max(newest, atom->kind == Dim::Kind::Variable ? atom->text : "");
    return newest;
  };
  std::vector<Dim::Term> terms = dim.terms();
  std::ranges::sort(terms, {}, age);
  auto widen = [&](Value &lhs, Value &rhs) {
    lhs = splat(lhs, laneCount(rhs));
    rhs = splat(rhs, laneCount(lhs));
  };
  Value sum;
  auto add = [&](Value value) {
    if (sum)
      widen(sum, value);
    sum = sum ? arith::AddIOp::create(*this, sum, value) : value;
  };
  for (const Dim::Term &term : terms) {
    Value value = term.coefficient == 1 ? nullptr : indexConstant(term.coefficient);
    for (const Dim::AtomRef &atom : llvm::reverse(term.factors)) {
      Value factor = emitAtom(*atom);
      if (value)
        widen(value, factor);
      value = value ? multiply(value, factor) : factor;
    }
    add(value);
  }
  if (!sum || dim.constant() != 0)
    add(indexConstant(dim.constant()));
  return sum;
}

bool KernelBuilder::varies(const Dim &dim) const {
  for (const Dim::Term &term : dim.terms())
    for (const Dim::AtomRef &atom : term.factors) {
      Value value = leaves.lookup(atom->text);
      if (atom->isLeaf() ? value && laneCount(value) > 1 : varies(atom->lhs) || varies(atom->rhs))
        return true;
    }
  return false;
}

Dim KernelBuilder::variable(Value value, const Dim &extent) {
  std::string name = fmt::format("%{:05}", leaves.size());
  leaves[name] = toIndex(value);
  return Dim::variable(name, extent);
}

Dim KernelBuilder::variable(const Dim &value, const Dim &extent) {
  return value.isConstant() ? value : variable(emit(value), extent);
}

Dim KernelBuilder::opaque(const Dim &value) {
  // A difference of two variables has no known sign, and LLVM folds the zero away.
  constexpr int64_t kUnbounded = int64_t{1} << 56;
  return value.isConstant() ? value
                            : variable(emit(value), kUnbounded) - variable(emit(0), kUnbounded);
}

std::optional<KernelBuilder::Linear> KernelBuilder::acrossLanes(const Dim &dim,
                                                                const Lanes &lanes) const {
  std::optional<Dim> stride = dim.strideAlong(lanes.lane);
  if (!stride || varies(*stride) || varies(dim - *stride * lanes.lane))
    return std::nullopt;
  return Linear{dim - *stride * lanes.lane, *stride};
}

Value KernelBuilder::laneNumbers(int64_t count, unsigned bits) {
  llvm::SmallVector<llvm::APInt> numbers;
  for (int64_t i = 0; i < count; ++i)
    numbers.emplace_back(bits, i);
  auto type = mlir::VectorType::get({count}, getIntegerType(bits));
  return arith::ConstantOp::create(*this, mlir::DenseIntElementsAttr::get(type, numbers));
}

Value KernelBuilder::holds(const Dim &condition, const Lanes &lanes) {
  std::optional<Linear> linear = varies(condition) ? acrossLanes(condition, lanes) : std::nullopt;
  Value value;
  if (linear && (linear->stride == 1 || linear->stride == -1)) {
    // 32-bit lanes suffice once the part that they share is clamped.
    Value first = arith::TruncIOp::create(*this, getI32Type(),
                                          emit(min(max(linear->first, -lanes.count), lanes.count)));
    Value numbers = laneNumbers(lanes.count, 32);
    first = splat(first, lanes.count);
    value = linear->stride == 1 ? Value(arith::AddIOp::create(*this, first, numbers))
                                : arith::SubIOp::create(*this, first, numbers);
  } else {
    value = emit(condition);
  }
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::sge, value,
                               constant(value.getType(), 0));
}

Value KernelBuilder::holds(std::span<const Dim> conditions, const Lanes &lanes) {
  Value all;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Dim &condition = conditions[i];
    Dim range = i + 1 < conditions.size() ? condition + conditions[i + 1] : -1;
    Value next;
    if (range.isConstant() && range.constant() >= 0 && !varies(condition)) {
      // 0 <= x && x <= range
      Value value = emit(condition);
      next = arith::CmpIOp::create(*this, arith::CmpIPredicate::ule, value, emit(range));
      ++i;
    } else {
      next = holds(condition, lanes);
    }
    all =
        all ? arith::AndIOp::create(*this, splat(all, laneCount(next)), splat(next, laneCount(all)))
            : next;
  }
  return all ? all : integer(getI1Type(), 1);
}

std::optional<std::vector<Dim>> KernelBuilder::inAllLanes(std::span<const Dim> conditions,
                                                          const Lanes &lanes) const {
  std::vector<Dim> uniform;
  for (const Dim &condition : conditions) {
    std::optional<Linear> linear = acrossLanes(condition, lanes);
    if (!linear)
      return std::nullopt;
    uniform.push_back(linear->first + min(linear->stride, 0) * (lanes.count - 1));
  }
  return uniform;
}

Lanes KernelBuilder::lanes(int64_t count, const Dim &active) {
  if (count == 1)
    return {};
  Value numbers = cached(fmt::format("lanes {}", count), [&] { return laneNumbers(count, 64); });
  Lanes all{count, variable(numbers, count)};
  if (isNonNegative(active - count))
    return all;
  return {count, variable(numbers, active.isConstant() ? active : count),
          holds(active - 1 - all.lane, all)};
}

} // namespace opweave::codegen
