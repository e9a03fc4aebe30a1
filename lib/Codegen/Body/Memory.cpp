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
  if (!linear || linear->stride.isConstant())
    return linear && linear->stride == 1 ? contiguous() : laneByLane();
  // An axis that may broadcast at run time has a stride of 0 or 1, and usually 1.
  std::array<Dim, 2> isUnit{linear->stride - 1, 1 - linear->stride};
  return choose(holds(isUnit), type, contiguous, laneByLane);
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
