#include "opweave/Codegen/BodyEmitter.h"

#include "Activations.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Support/Error.h"

namespace opweave::codegen {

using namespace weave;
using mlir::Value;

namespace {

/// Null unless `op` has a table of bytes in memory, with an entry for each of these.
Value bytesLookedUpBy(GatherOp op) {
  auto cast = op.getIndices().getDefiningOp<ElementwiseOp>();
  TensorType table = op.getInput().getType();
  bool fits = cast && cast.getFunction() == Function::Cast &&
              typeOf(cast.getInputs()[0]).getElement() == kUInt8 &&
              !op.getInput().getDefiningOp() && table.getShape() == Shape{256} &&
              llvm::is_contained({kInt8, kUInt8}, table.getElement());
  return fits ? cast.getInputs()[0] : nullptr;
}

} // namespace

Value BodyEmitter::valueAt(Value tensor, const Index &index, const Lanes &lanes) {
  if (provided.contains(tensor) && tensor != kept.tensor)
    return provided.at(tensor);
  bool isUniform = llvm::none_of(index, [&](const Dim &position) { return b.varies(position); });
  Lanes needed = isUniform ? Lanes() : lanes;
  std::string key = fmt::format("{} {} {}", tensor.getAsOpaquePointer(),
                                needed.mask.getAsOpaquePointer(), str(index));
  return b.cached(key, [&] {
    if (tensor != kept.tensor)
      return compute(tensor, index, needed);
    return b.load(kept.buffer, typeOf(tensor).getElement(), kept.offsetOf(index), needed);
  });
}

BodyEmitter::Address BodyEmitter::addressOf(Value tensor, const Index &index) const {
  if (tensor == kept.tensor)
    return {kept.buffer, kept.offsetOf(index)};
  Read read = resolveView(tensor, index);
  return {bufferOf(read.value), typeOf(read.value).getOffset(read.index)};
}

void BodyEmitter::findInResult(Value tensor) {
  findIn(tensor, resultBuffer(),
         [type = fusion.getType()](const Index &index) { return type.getOffset(index); });
}

Value BodyEmitter::compute(Value tensor, const Index &index, const Lanes &lanes) {
  TensorType type = typeOf(tensor);
  mlir::Operation *op = tensor.getDefiningOp();
  if (Value value = provided.lookup(tensor))
    return value;
  if (!op)
    return b.load(bufferOf(tensor), type.getElement(), type.getOffset(index), lanes);
  if (op->hasTrait<Movement>())
    return firstValid(movementReads(op, index), lanes);
  if (auto constant = llvm::dyn_cast<ConstantOp>(op))
    return emitScalar(b, fromAttribute(constant.getValue()));
  if (auto dim = llvm::dyn_cast<DimOp>(op))
    return b.emitInt64(dim.getValue());
  if (llvm::isa<IotaOp>(op))
    return b.emitInt64(index[0]);
  if (auto gatherOp = llvm::dyn_cast<GatherOp>(op))
    return gather(gatherOp, index, lanes);

  auto elementwise = llvm::dyn_cast<ElementwiseOp>(op);
  if (!elementwise)
    fail("no kernel computes {} here", op->getName().getStringRef().str());
  if (Value value = emitActivation(b, tensor, [&](Value x) { return valueAt(x, index, lanes); }))
    return value;
  llvm::SmallVector<Value, 3> operands;
  for (Value input : elementwise.getInputs())
    operands.push_back(valueAt(input, index, lanes));
  ElementType element = typeOf(elementwise.getInputs().back()).getElement();
  if (elementwise.getFunction() == Function::Cast)
    return emitCast(b, operands[0], element, type.getElement());
  if (elementwise.getFunction() == Function::Bitcast)
    return emitBitcast(b, operands[0], type.getElement());
  return emitFunction(b, elementwise.getFunction(), element, operands);
}

Value BodyEmitter::anyLane(Value mask) { return emitAcrossLanes(b, Function::Or, kBool, mask); }

// A read with no value stands for zero.
Value BodyEmitter::firstValid(std::span<const Read> reads, const Lanes &lanes) {
  const Read &read = reads[0];
  if (!read.value)
    return nullptr;
  if (read.conditions.empty())
    return valueAt(read.value, read.index, lanes);
  ElementType element = typeOf(read.value).getElement();
  mlir::Type type = b.registerType(element, lanes.count);
  auto zero = [&] { return b.constant(type, 0); };
  auto rest = [&](const Lanes &others) {
    Value value = firstValid(reads.subspan(1), others);
    return value ? value : zero();
  };
  if (llvm::any_of(read.conditions, [](const Dim &c) { return isNonNegative(-1 - c); }))
    return rest(lanes);

  // A concat's pieces are in order, so a binary search finds the right one.
  const Read &middle = reads[reads.size() / 2];
  if (reads.size() > 4 && !middle.conditions.empty() && !b.varies(middle.conditions[0])) {
    std::vector<Read> front(reads.begin(), reads.begin() + std::ssize(reads) / 2 + 1);
    front.back().conditions.clear();
    return b.choose(
        b.holds(middle.conditions), type, [&] { return firstValid(front, lanes); },
        [&] { return firstValid(reads.subspan(front.size()), lanes); });
  }

  auto inside = [&](const Lanes &some) { return valueAt(read.value, read.index, some); };
  if (llvm::none_of(read.conditions, [&](const Dim &c) { return b.varies(c); }))
    return b.choose(
        b.holds(read.conditions), type, [&] { return inside(lanes); }, [&] { return rest(lanes); });

  // Each side runs only if a lane takes it, as a load that is the same in all lanes has no mask.
  auto under = [&](Value mask, llvm::function_ref<Value(const Lanes &)> side) {
    Lanes some = lanes;
    some.mask = lanes.mask ? emitFunction(b, Function::And, kBool, {lanes.mask, mask}) : mask;
    return b.choose(anyLane(some.mask), type, [&] { return side(some); }, zero);
  };
  auto mixed = [&] {
    Value isValid = b.holds(read.conditions, lanes), first = under(isValid, inside);
    Value isInvalid = emitFunction(b, Function::Xor, kBool, {isValid, b.integer(b.getI1Type(), 1)});
    Value others = reads[1].index.empty() ? rest(lanes) : under(isInvalid, rest);
    return emitFunction(b, Function::Select, element, {isValid, first, others});
  };
  // Most vectors lie wholly inside. Only a plain load is short enough to emit twice for that.
  std::optional<std::vector<Dim>> allInside = b.inAllLanes(read.conditions, lanes);
  if (!allInside || resolveView(read.value, read.index).value.getDefiningOp())
    return mixed();
  if (llvm::any_of(*allInside, [](const Dim &c) { return isNonNegative(-1 - c); }))
    return mixed();
  return b.choose(b.holds(*allInside), type, [&] { return inside(lanes); }, mixed);
}

Value BodyEmitter::valueOrZero(const Read &read, const Lanes &lanes) {
  return firstValid(std::array{read, Read{}}, lanes);
}

Value BodyEmitter::gather(GatherOp op, const Index &index, const Lanes &lanes) {
  const Dim &size = shapeOf(op.getInput())[op.getAxis()];
  if (Value source = b.hasLookUpInstruction ? bytesLookedUpBy(op) : nullptr)
    if (Value bytes = valueAt(source, index, lanes); KernelBuilder::laneCount(bytes) == kTableSize)
      return b.lookUpBytes(bufferOf(op.getInput()), bytes);
  Value position = valueAt(op.getIndices(), op.getIndicesIndex(index), lanes);
  Value isBad = emitFunction(b, Function::LessEqual, kUInt64, {b.emitInt64(size), position});
  if (lanes.mask)
    isBad = emitFunction(b, Function::And, kBool, {lanes.mask, isBad});
  Value anyIsBad = anyLane(isBad);
  b.reportFault(anyIsBad);
  mlir::Type type = b.registerType(op.getType().getElement(), lanes.count);
  return b.choose(
      anyIsBad, type, [&] { return b.constant(type, 0); },
      [&] {
        return valueAt(op.getInput(), op.getInputIndex(index, b.variable(position, size)), lanes);
      });
}

Value BodyEmitter::limitAt(ReduceOp reduce, size_t level, const Index &index, const Lanes &lanes) {
  Value limit = valueAt(reduce.getLimits()[level], index, lanes);
  Value extent = b.emitInt64(shapeOf(reduce.getInput())[reduce.getAxes()[level]]);
  return emitFunction(b, Function::Min, kInt64,
                      {emitFunction(b, Function::Max, kInt64, {limit, b.emitInt64(0)}), extent});
}

void BodyEmitter::storeInResult(Value tensor, const Index &index, const Lanes &lanes) {
  TensorType type = fusion.getType();
  b.store(valueAt(tensor, index, lanes), resultBuffer(), type.getElement(), type.getOffset(index),
          lanes);
}

void BodyEmitter::storeResults(const Index &index, const Lanes &lanes) {
  std::vector<Store> stores = storesAt(fusion, index);
  for (auto store = stores.begin(); store != stores.end(); ++store) {
    // Sums in an epilogue are the skeleton's to store.
    if (store->value.getDefiningOp<ReduceOp>() && fusion.getContraction())
      continue;
    TensorType type = typeOf(fusion.getResult(store->result));
    Value value = valueAt(store->value, index, lanes), buffer = resultBuffer(store->result);
    Dim offset = type.getOffset(store->index);
    auto next = store + 1;
    if (next != stores.end() && next->result == store->result &&
        type.getOffset(next->index) == offset + 1)
      b.storePair(value, valueAt((++store)->value, index, lanes), buffer, type.getElement(), offset,
                  lanes);
    else
      b.store(value, buffer, type.getElement(), offset, lanes);
  }
}

} // namespace opweave::codegen
