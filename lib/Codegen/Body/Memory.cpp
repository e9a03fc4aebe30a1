// Picks the cheapest access that an offset allows.
#include "opweave/Codegen/KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::codegen {
namespace {

namespace arith = mlir::arith;
namespace vector = mlir::vector;
using mlir::Value;

} // namespace

Value KernelBuilder::load(Value buffer, ElementType element, const Dim &offset,
                          const Lanes &lanes) {
  if (element.isBool()) {
    Value bytes = load(buffer, kUInt8, offset, lanes);
    return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, bytes,
                                 constant(bytes.getType(), 0));
  }
  if (!varies(offset))
    return loadContiguous(registerType(element), buffer, offset, nullptr);
  mlir::Type type = registerType(element, lanes.count);
  std::optional<Linear> linear = acrossLanes(offset, lanes);
  auto contiguous = [&] { return loadContiguous(type, buffer, linear->first, lanes.mask); };
  auto laneByLane = [&]() -> Value {
    if (!linear || lanes.mask)
      return gather(type, buffer, emit(offset), lanes.mask);
    llvm::SmallVector<Value> scalars;
    for (int64_t i = 0; i < lanes.count; ++i)
      scalars.push_back(load(buffer, element, linear->first + linear->stride * i, {}));
    return vector::FromElementsOp::create(*this, type, scalars);
  };
  if (linear && linear->stride.isConstant() &&
      (linear->stride == -1 ||
       (linear->stride.constant() > 1 &&
        linear->stride.constant() <= std::min(kMaxShuffledStride, lanes.count))))
    return loadAndShuffle(type, buffer, *linear, lanes);
  if (!linear || linear->stride.isConstant())
    return linear && linear->stride == 1 ? contiguous() : laneByLane();
  // An axis that may broadcast at run time has a stride of 0 or 1, and usually 1.
  std::array<Dim, 2> isUnit{linear->stride - 1, 1 - linear->stride};
  return choose(holds(isUnit), type, contiguous, laneByLane);
}

// Whole vectors, the last of them moved back, cover the lanes' span and nothing outside it.
Value KernelBuilder::loadAndShuffle(mlir::Type type, Value buffer, const Linear &linear,
                                    const Lanes &lanes) {
  int64_t count = lanes.count, stride = linear.stride.constant();
  int64_t lowest = std::min<int64_t>(stride, 0) * (count - 1);
  Value result;
  for (int64_t part = 0; part < std::abs(stride); ++part) {
    int64_t start = std::min(part * count, (std::abs(stride) - 1) * (count - 1));
    std::vector<int64_t> sources, maskLanes(count, count);
    for (int64_t lane = 0; lane < count; ++lane) {
      int64_t at = lane * stride - lowest;
      sources.push_back(at / count == part ? count + at - start : lane);
      if (at / count == part)
        maskLanes[at - start] = lane;
    }
    Value mask = lanes.mask
                     ? vector::ShuffleOp::create(*this, lanes.mask,
                                                 splat(integer(getI1Type(), 0), count), maskLanes)
                     : Value();
    Value loaded = loadContiguous(type, buffer, linear.first + lowest + start, mask);
    result = vector::ShuffleOp::create(*this, result ? result : loaded, loaded, sources);
  }
  return result;
}

void KernelBuilder::storePair(Value first, Value second, Value buffer, ElementType element,
                              const Dim &offset, const Lanes &lanes) {
  std::optional<Linear> linear = varies(offset) ? acrossLanes(offset, lanes) : std::nullopt;
  if (!linear || linear->stride != 2 || element.isBool()) {
    store(first, buffer, element, offset, lanes);
    return store(second, buffer, element, offset + 1, lanes);
  }
  auto zip = [&](Value x, Value y) -> Value {
    return vector::InterleaveOp::create(*this, splat(x, lanes.count), splat(y, lanes.count));
  };
  storeContiguous(zip(first, second), buffer, linear->first,
                  lanes.mask ? zip(lanes.mask, lanes.mask) : nullptr);
}

void KernelBuilder::store(Value value, Value buffer, ElementType element, const Dim &offset,
                          const Lanes &lanes) {
  if (element.isBool())
    value = arith::ExtUIOp::create(*this, registerType(kUInt8, laneCount(value)), value);
  auto storeLane = [&](int64_t lane, const Dim &position) {
    storeContiguous(laneCount(value) == 1 ? value : vector::ExtractOp::create(*this, value, lane),
                    buffer, position, nullptr);
  };
  if (!varies(offset))
    return storeLane(0, offset);
  std::optional<Linear> linear = acrossLanes(offset, lanes);
  if (linear && linear->stride == 1)
    return storeContiguous(splat(value, lanes.count), buffer, linear->first, lanes.mask);
  if (!linear || lanes.mask)
    return scatter(splat(value, lanes.count), buffer, emit(offset), lanes.mask);
  for (int64_t i = 0; i < lanes.count; ++i)
    storeLane(i, linear->first + linear->stride * i);
}

} // namespace opweave::codegen
