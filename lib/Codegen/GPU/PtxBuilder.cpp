// Memory in CUDA's terms, and its own instructions: asynchronous copies and tensor cores.
#include "Backends.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace mlir::LLVM;
namespace nvvm = mlir::NVVM;
using mlir::Value;

constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

class PtxBuilder final : public GpuBuilder {
public:
  PtxBuilder(mlir::MLIRContext *context, const Target &target, const std::string &name,
             size_t words)
      : GpuBuilder(context, target), module(mlir::ModuleOp::create(getLoc())) {
    setInsertionPointToEnd(module->getBody());
    llvm::SmallVector<mlir::Type> parameters(words, getI64Type());
    function = LLVMFuncOp::create(*this, name,
                                  LLVMFunctionType::get(LLVMVoidType::get(context), parameters));
    function->setAttr(nvvm::NVVMDialect::getKernelFuncAttrName(), getUnitAttr());
    setInsertionPointToEnd(function.addEntryBlock(*this));
  }

  Value word(size_t position) override { return function.getArgument(position); }

  mlir::OwningOpRef<mlir::ModuleOp> finish(int64_t threads) override {
    ReturnOp::create(*this, mlir::ValueRange());
    function->setAttr(nvvm::NVVMDialect::getMaxntidAttrName(),
                      getDenseI32ArrayAttr({static_cast<int32_t>(threads), 1, 1}));
    // Otherwise the assembler would rather spill than let fewer workgroups share a core.
    function->setAttr(nvvm::NVVMDialect::getMinctasmAttrName(), getI32IntegerAttr(1));
    return std::move(module);
  }

  Values loadShared(const Shared &array, const Dim &offset, int64_t count) override {
    mlir::Type type = count == 1 ? array.scalar : mlir::VectorType::get({count}, array.scalar);
    return unpack(LoadOp::create(*this, type, pointerTo(array, offset), alignmentOf(type)));
  }

  void storeShared(const Values &values, const Shared &array, const Dim &offset) override {
    Value value = pack(values);
    StoreOp::create(*this, value, pointerTo(array, offset), alignmentOf(value.getType()));
  }

  bool copiesAsync() const override { return true; }

  void copyAsync(const Shared &array, const Dim &place, Value buffer, const Dim &offset,
                 Value isValid) override {
    Value source =
        SelectOp::create(*this, isValid, addressOf(buffer, array.scalar, offset), buffer);
    Value bytes =
        SelectOp::create(*this, isValid, integer(getI32Type(), artifact::kDeviceAlignment),
                         integer(getI32Type(), 0));
    nvvm::CpAsyncOp::create(*this, pointerTo(array, place), pointerAt(source),
                            artifact::kDeviceAlignment, nvvm::LoadCacheModifierKind::CG, bytes);
  }

  void waitForCopies() override {
    nvvm::CpAsyncCommitGroupOp::create(*this);
    nvvm::CpAsyncWaitGroupOp::create(*this, 0);
  }

  Value toFragment(const Values &factors) override {
    if (target.precision == Precision::Tf32)
      return call("llvm.nvvm.f2tf32.rna", getI32Type(), factors);
    bool isHalf = target.precision == Precision::F16;
    mlir::Type pair = mlir::VectorType::get({2}, isHalf ? mlir::Type(getF16Type()) : getBF16Type());
    // The first operand goes to the upper half.
    Value packed = call(isHalf ? "llvm.nvvm.ff2f16x2.rn" : "llvm.nvvm.ff2bf16x2.rn", pair,
                        {factors[1], factors[0]});
    return isHalf ? packed : BitcastOp::create(*this, getI32Type(), packed);
  }

  Values multiplyFragments(const Values &left, const Values &right, const Values &sums) override {
    const char *form = target.precision == Precision::Tf32  ? "m16n8k8.row.col.tf32"
                       : target.precision == Precision::F16 ? "m16n8k16.row.col.f32.f32"
                                                            : "m16n8k16.row.col.bf16";
    Values operands = left;
    operands.append(right);
    operands.append(sums);
    llvm::SmallVector<mlir::Type> members(sums.size(), getF32Type());
    Value all = call(fmt::format("llvm.nvvm.mma.{}", form),
                     LLVMStructType::getLiteral(getContext(), members), operands);
    Values results;
    for (int64_t i = 0; i < std::ssize(sums); ++i)
      results.push_back(ExtractValueOp::create(*this, all, i));
    return results;
  }

protected:
  Value loadGlobal(mlir::Type type, Value address) override {
    return LoadOp::create(*this, type, pointerAt(address), bytesOf(type));
  }

  void storeGlobal(Value value, Value address) override {
    StoreOp::create(*this, value, pointerAt(address), bytesOf(value.getType()));
  }

  Value createShared(mlir::Type scalar, int64_t count, bool) override {
    InsertionGuard guard(*this);
    setInsertionPoint(function);
    auto global = GlobalOp::create(*this, LLVMArrayType::get(scalar, count), /*isConstant=*/false,
                                   Linkage::Internal, fmt::format("memory{}", globals++),
                                   mlir::Attribute(), artifact::kDeviceAlignment, kSharedSpace);
    setInsertionPointToStart(&function.front());
    return AddressOfOp::create(*this, global);
  }

  Value createSlot(mlir::Type type) override {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    return AllocaOp::create(*this, LLVMPointerType::get(getContext()), type, emit(1));
  }
  Value loadSlot(mlir::Type type, Value slot) override { return LoadOp::create(*this, type, slot); }
  void storeSlot(Value value, Value slot) override { StoreOp::create(*this, value, slot); }

private:
  static unsigned alignmentOf(mlir::Type type) {
    return std::min<unsigned>(bytesOf(type), artifact::kDeviceAlignment);
  }

  Value call(const std::string &intrinsic, mlir::Type result, const Values &operands) {
    return CallIntrinsicOp::create(*this, result, getStringAttr(intrinsic), operands).getResult(0);
  }

  Value pointerAt(Value address) {
    return IntToPtrOp::create(*this, LLVMPointerType::get(getContext(), kGlobalSpace), address);
  }

  Value pointerTo(const Shared &array, const Dim &offset) {
    Value pointer = array.handle;
    for (const Dim &part : {offset - offset.constant(), Dim(offset.constant())})
      pointer = GEPOp::create(*this, pointer.getType(), array.scalar, pointer,
                              cached(part.str(), [&] { return emit(part); }));
    return pointer;
  }

  mlir::OwningOpRef<mlir::ModuleOp> module;
  LLVMFuncOp function;
  int64_t globals = 0;
};

} // namespace

std::unique_ptr<GpuBuilder> createPtxBuilder(mlir::MLIRContext *context, const Target &target,
                                             const std::string &name, size_t words) {
  return std::make_unique<PtxBuilder>(context, target, name, words);
}

} // namespace opweave::gpu
