#include "CpuBuilder.h"

#include "opweave/Codegen/Arithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <fmt/format.h>

namespace opweave::cpu {
namespace {

using namespace mlir::LLVM;
using mlir::Value;

/// Only elements are aligned, not whole vectors.
unsigned alignmentOf(mlir::Type type) {
  return mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
}

} // namespace

CpuBuilder::CpuBuilder(mlir::MLIRContext *context, const std::string &name, size_t pointers,
                       size_t integers)
    : KernelBuilder(context), module(mlir::ModuleOp::create(getLoc())),
      pointerType(LLVMPointerType::get(context)) {
  llvm::SmallVector<mlir::Type> parameters(pointers, pointerType);
  parameters.append(integers, getI64Type());
  setInsertionPointToEnd(module->getBody());
  auto function = LLVMFuncOp::create(*this, name, LLVMFunctionType::get(getI32Type(), parameters));
  function.setVisibility_(Visibility::Hidden);
  entry = function.addEntryBlock(*this);
  setInsertionPointToEnd(entry);
  fault.emplace(*this, integer(getI1Type(), 0));
}

void CpuBuilder::bindSymbols(Value sizes, std::span<const std::string> symbols) {
  for (int64_t i = 0; i < std::ssize(symbols); ++i)
    bind(symbols[i], load(sizes, kInt64, i, {}));
}

mlir::OwningOpRef<mlir::ModuleOp> CpuBuilder::finish() {
  // Other threads could otherwise see streamed stores late.
  if (hasStreamed)
    FenceOp::create(*this, AtomicOrdering::seq_cst, "");
  ReturnOp::create(*this, Value(ZExtOp::create(*this, getI32Type(), fault->get())));
  return std::move(module);
}

Value CpuBuilder::scaleByPowerOfTwo(Value x, Value exponent) {
  return CallIntrinsicOp::create(*this, x.getType(), getStringAttr("llvm.ldexp"),
                                 mlir::ValueRange{x, exponent})
      .getResult(0);
}

Value CpuBuilder::lookUp(std::span<const float, codegen::kTableSize> table, Value positions) {
  using mlir::vector::ShuffleOp;
  int64_t count = laneCount(positions), size = codegen::kTableSize;
  auto lanesFrom = [](int64_t first, int64_t length) {
    return llvm::to_vector(llvm::seq(first, first + length));
  };
  if (count == 1)
    return mlir::vector::ExtractOp::create(*this, lookUp(table, splat(positions, size)), 0);
  if (count < size) {
    llvm::SmallVector<int64_t> widened = lanesFrom(0, count);
    widened.resize(size);
    Value all = lookUp(table, ShuffleOp::create(*this, positions, positions, widened));
    return ShuffleOp::create(*this, all, all, lanesFrom(0, count));
  }
  if (count > size) {
    auto half = [&](int64_t first) {
      return lookUp(table,
                    ShuffleOp::create(*this, positions, positions, lanesFrom(first, count / 2)));
    };
    Value low = half(0);
    return ShuffleOp::create(*this, low, half(count / 2), lanesFrom(0, count));
  }
  auto type = mlir::VectorType::get({size}, getF32Type());
  Value entries = ConstantOp::create(
      *this, type, mlir::DenseElementsAttr::get(type, llvm::ArrayRef(table.data(), size)));
  return CallIntrinsicOp::create(*this, type, getStringAttr("llvm.x86.avx512.permvar.sf.512"),
                                 mlir::ValueRange{entries, positions})
      .getResult(0);
}

// Two permutes each pick a word from a half of the table, and a rotation picks its byte.
Value CpuBuilder::lookUpBytes(Value table, Value positions) {
  mlir::Type words = registerType(kInt32, codegen::kTableSize);
  auto call = [&](const char *name, mlir::ValueRange operands) {
    return CallIntrinsicOp::create(*this, words, getStringAttr(name), operands).getResult(0);
  };
  auto quarter = [&](int64_t i) {
    return cached(fmt::format("quarter {} {}", table.getAsOpaquePointer(), i),
                  [&] { return loadContiguous(words, table, i * codegen::kTableSize, nullptr); });
  };
  auto number = [&](int64_t value) {
    return splat(integer(getI32Type(), value), codegen::kTableSize);
  };
  Value bytes = ZExtOp::create(*this, words, positions),
        word = LShrOp::create(*this, bytes, number(2));
  auto half = [&](int64_t i) {
    Value first = quarter(2 * i);
    return call("llvm.x86.avx512.vpermi2var.d.512", {first, word, quarter(2 * i + 1)});
  };
  Value low = half(0), high = half(1);
  Value isLow = ICmpOp::create(*this, ICmpPredicate::ult, bytes, number(128));
  Value picked = SelectOp::create(*this, isLow, low, high);
  Value rotated = call("llvm.fshr", {picked, picked, ShlOp::create(*this, bytes, number(3))});
  return TruncOp::create(*this, positions.getType(), rotated);
}

void CpuBuilder::reportFault(Value condition) {
  fault->set(OrOp::create(*this, fault->get(), condition));
}

Value CpuBuilder::pointer(Value base, mlir::Type type, const Dim &offset) {
  // The constant part comes last, where it folds into the instruction.
  for (const Dim &part : {offset - offset.constant(), Dim(offset.constant())})
    if (part != 0)
      base = GEPOp::create(*this, pointerType, type, base,
                           cached(part.str(), [&] { return emit(part); }));
  return base;
}

Value CpuBuilder::loadPointer(Value table, int64_t position) {
  return LoadOp::create(*this, pointerType, pointer(table, pointerType, position));
}

Value CpuBuilder::selectPointer(Value condition, Value then, Value otherwise) {
  return SelectOp::create(*this, condition, then, otherwise);
}

Value CpuBuilder::filled(int64_t bytes, char fill) {
  auto type = LLVMArrayType::get(getI8Type(), bytes);
  std::string name = fmt::format("fill{}x{}", bytes, static_cast<uint8_t>(fill));
  auto global = module->lookupSymbol<GlobalOp>(name);
  if (!global) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(module->getBody());
    global = GlobalOp::create(*this, type, /*isConstant=*/fill != 0, Linkage::Internal, name,
                              fill ? getStringAttr(std::string(bytes, fill)) : nullptr, kCacheLine);
    // Zeros take no room in the file.
    if (!fill) {
      createBlock(&global.getInitializerRegion());
      ReturnOp::create(*this, Value(ZeroOp::create(*this, type)));
    }
  }
  return AddressOfOp::create(*this, global);
}

Value CpuBuilder::stackArray(mlir::Type type, int64_t count) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(entry);
  return AllocaOp::create(*this, pointerType, type, emit(count), kCacheLine);
}

void CpuBuilder::prefetch(Value address, Cache level) {
  Prefetch::create(*this, address, /*rw=*/0, static_cast<uint32_t>(level), /*cache=*/1);
}

void CpuBuilder::prefetchToWrite(Value address) {
  Prefetch::create(*this, address, /*rw=*/1, static_cast<uint32_t>(Cache::Level1), /*cache=*/1);
}

Dim CpuBuilder::offsetInLine(Value address) {
  Value bits = PtrToIntOp::create(*this, getI64Type(), address);
  return variable(AndOp::create(*this, bits, emit(kCacheLine - 1)), kCacheLine);
}

void CpuBuilder::stream(Value vector, Value buffer, const Dim &offset) {
  int64_t bytes = std::min(alignmentOf(vector.getType()) * laneCount(vector), kCacheLine);
  StoreOp::create(*this, vector, pointer(buffer, mlir::getElementTypeOrSelf(vector), offset), bytes,
                  /*isVolatile=*/false, /*isNonTemporal=*/true);
  hasStreamed = true;
}

Value CpuBuilder::loadSlot(mlir::Type type, Value slot) {
  return LoadOp::create(*this, type, slot);
}

void CpuBuilder::storeSlot(Value value, Value slot) { StoreOp::create(*this, value, slot); }

Value CpuBuilder::loadContiguous(mlir::Type type, Value buffer, const Dim &offset, Value mask) {
  Value address = pointer(buffer, mlir::getElementTypeOrSelf(type), offset);
  if (!mask)
    return LoadOp::create(*this, type, address, alignmentOf(type));
  return MaskedLoadOp::create(*this, type, address, mask, constant(type, 0), alignmentOf(type));
}

void CpuBuilder::storeContiguous(Value value, Value buffer, const Dim &offset, Value mask) {
  Value address = pointer(buffer, mlir::getElementTypeOrSelf(value), offset);
  if (mask)
    MaskedStoreOp::create(*this, value, address, mask, alignmentOf(value.getType()));
  else
    StoreOp::create(*this, value, address, alignmentOf(value.getType()));
}

Value CpuBuilder::lanePointers(mlir::Type type, Value buffer, Value offsets) {
  return GEPOp::create(*this, mlir::VectorType::get({laneCount(offsets)}, pointerType),
                       mlir::getElementTypeOrSelf(type), buffer, offsets);
}

Value CpuBuilder::orAllLanes(Value mask, int64_t count) {
  return mask ? mask : splat(integer(getI1Type(), 1), count);
}

Value CpuBuilder::gather(mlir::Type type, Value buffer, Value offsets, Value mask) {
  return masked_gather::create(*this, type, lanePointers(type, buffer, offsets),
                               orAllLanes(mask, laneCount(offsets)), constant(type, 0),
                               alignmentOf(type));
}

void CpuBuilder::scatter(Value value, Value buffer, Value offsets, Value mask) {
  masked_scatter::create(*this, value, lanePointers(value.getType(), buffer, offsets),
                         orAllLanes(mask, laneCount(offsets)), alignmentOf(value.getType()));
}

} // namespace opweave::cpu
