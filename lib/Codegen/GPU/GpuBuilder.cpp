#include "GpuBuilder.h"

#include "opweave/Codegen/Numbers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <fmt/format.h>

namespace opweave::gpu {

using namespace mlir::arith;
using mlir::Value;
using mlir::gpu::Dimension;

GpuBuilder::GpuBuilder(mlir::MLIRContext *context, const Target &target)
    : KernelBuilder(context), target(target) {
  hasScaleInstruction = true;
  hasMathLibrary = false;
}

void GpuBuilder::setBuffers(Value faultAddress, llvm::ArrayRef<Value> alignedBuffers) {
  fault = faultAddress;
  aligned.insert_range(alignedBuffers);
}

Value GpuBuilder::threadId() {
  return IndexCastOp::create(*this, getI32Type(),
                             mlir::gpu::ThreadIdOp::create(*this, Dimension::x));
}

Value GpuBuilder::workgroupId() {
  auto along = [&](Dimension axis) {
    Value id = IndexCastOp::create(*this, getI32Type(), mlir::gpu::BlockIdOp::create(*this, axis));
    return variable(id, int64_t{1} << 16);
  };
  Dim x = along(Dimension::x);
  return emit(along(Dimension::y) * artifact::kGridWidth + x);
}

void GpuBuilder::barrier() { mlir::gpu::BarrierOp::create(*this); }

unsigned GpuBuilder::bytesOf(mlir::Type type) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8 *
         (vector ? vector.getNumElements() : 1);
}

Value GpuBuilder::pack(const Values &values) {
  if (values.size() == 1)
    return values[0];
  return mlir::vector::FromElementsOp::create(
      *this, mlir::VectorType::get({std::ssize(values)}, values[0].getType()), values);
}

Values GpuBuilder::unpack(Value value) {
  Values values;
  for (int64_t i = 0, count = laneCount(value); i < count; ++i)
    values.push_back(count == 1 ? value : mlir::vector::ExtractOp::create(*this, value, i));
  return values;
}

Value GpuBuilder::addressOf(Value buffer, mlir::Type scalar, const Dim &offset) {
  // The constant part comes last, where it folds into the instruction.
  Dim varying = offset - offset.constant();
  int64_t bytes = bytesOf(scalar);
  if (varying != 0)
    buffer =
        cached(fmt::format("{} + {} * {}", buffer.getAsOpaquePointer(), bytes, varying.str()), [&] {
          Value distance = MulIOp::create(*this, emitInt64(varying), integer(getI64Type(), bytes));
          return AddIOp::create(*this, buffer, distance);
        });
  return offset.constant() == 0
             ? buffer
             : AddIOp::create(*this, buffer, integer(getI64Type(), offset.constant() * bytes));
}

bool GpuBuilder::isAligned(Value buffer, const Dim &offset, int64_t count) const {
  return aligned.contains(buffer) && mod(offset, count) == 0;
}

void GpuBuilder::inQuads(llvm::function_ref<void()> body) {
  pending.emplace();
  body();
  flush(*std::exchange(pending, std::nullopt));
}

Value GpuBuilder::loadContiguous(mlir::Type type, Value buffer, const Dim &offset, Value) {
  int64_t count = std::min<int64_t>(kQuad, artifact::kDeviceAlignment / bytesOf(type));
  int64_t lane = mod(offset.constant(), count).constant();
  Dim first = offset - lane;
  if (!pending || !isAligned(buffer, first, count))
    return loadGlobal(type, addressOf(buffer, type, offset));
  Value quad = cached(fmt::format("{}[{}]", buffer.getAsOpaquePointer(), first.str()), [&] {
    return loadGlobal(mlir::VectorType::get({count}, type), addressOf(buffer, type, first));
  });
  return mlir::vector::ExtractOp::create(*this, quad, lane);
}

void GpuBuilder::storeContiguous(Value value, Value buffer, const Dim &offset, Value) {
  if (pending)
    pending->push_back({value, buffer, offset});
  else
    storeGlobal(value, addressOf(buffer, value.getType(), offset));
}

void GpuBuilder::flush(std::vector<Store> stores) {
  while (!stores.empty()) {
    Store first = stores[0];
    auto find = [&](int64_t step) {
      return llvm::find_if(stores, [&](const Store &store) {
        return store.buffer == first.buffer && store.offset == first.offset + step;
      });
    };
    auto isRun = [&](int64_t count) {
      return count * bytesOf(first.value.getType()) <= artifact::kDeviceAlignment &&
             isAligned(first.buffer, first.offset, count) &&
             llvm::all_of(llvm::seq(count), [&](int64_t i) { return find(i) != stores.end(); });
    };
    Values values;
    for (int64_t i : llvm::seq<int64_t>(isRun(kQuad) ? kQuad : isRun(2) ? 2 : 1)) {
      values.push_back(find(i)->value);
      stores.erase(find(i));
    }
    storeGlobal(pack(values), addressOf(first.buffer, first.value.getType(), first.offset));
  }
}

GpuBuilder::Shared GpuBuilder::shared(mlir::Type scalar, int64_t count, bool hasQuads) {
  sharedTotal += count * bytesOf(scalar);
  return {createShared(scalar, count, hasQuads), scalar, hasQuads};
}

Values GpuBuilder::toWords(Value value) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  value = createOrFold<BitcastOp>(getIntegerType(bits), value);
  if (bits <= 32)
    return {bits == 32 ? value : ExtUIOp::create(*this, getI32Type(), value)};
  Value high = ShRUIOp::create(*this, value, integer(value.getType(), 32));
  return {TruncIOp::create(*this, getI32Type(), value),
          TruncIOp::create(*this, getI32Type(), high)};
}

Value GpuBuilder::fromWords(const Values &words, mlir::Type type) {
  mlir::Type bits = getIntegerType(type.getIntOrFloatBitWidth());
  Value value = words[0];
  if (words.size() == 2) {
    Value high = ShLIOp::create(*this, ExtUIOp::create(*this, bits, words[1]), integer(bits, 32));
    value = OrIOp::create(*this, ExtUIOp::create(*this, bits, value), high);
  } else if (bits != value.getType()) {
    value = TruncIOp::create(*this, bits, value);
  }
  return createOrFold<BitcastOp>(type, value);
}

Value GpuBuilder::exchange(Value value, int64_t distance) {
  Values words = toWords(value);
  for (Value &word : words)
    word = mlir::gpu::ShuffleOp::create(*this, word, static_cast<int32_t>(distance),
                                        static_cast<int32_t>(target.subgroupSize),
                                        mlir::gpu::ShuffleMode::XOR)
               .getShuffleResult();
  return fromWords(words, value.getType());
}

Value GpuBuilder::scaleByPowerOfTwo(Value x, Value exponent) {
  return codegen::Number{this, x, kFloat32}.scaled({this, exponent, kInt32}).value;
}

void GpuBuilder::reportFault(Value condition) {
  whenTrue(condition, [&] { storeGlobal(integer(getI32Type(), 1), fault); });
}

} // namespace opweave::gpu
