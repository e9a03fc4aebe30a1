// Memory in Vulkan's terms: push constants, buffer device addresses and workgroup variables.
#include "Backends.h"
#include "VulkanGaps.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace opweave::gpu {
namespace {

using namespace mlir::spirv;
using mlir::Value;

class SpirvBuilder final : public GpuBuilder {
public:
  SpirvBuilder(mlir::MLIRContext *context, const Target &target, const std::string &name,
               size_t words)
      : GpuBuilder(context, target), module(mlir::ModuleOp::create(getLoc())) {
    setInsertionPointToEnd(module->getBody());
    shader =
        ModuleOp::create(*this, AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
    setInsertionPointToEnd(shader.getBody());
    function = FuncOp::create(*this, name, getFunctionType({}, {}));
    setInsertionPointToEnd(function.addEntryBlock());
    mlir::Type array = ArrayType::get(getI64Type(), words, /*stride=*/sizeof(int64_t));
    arguments = global(StructType::get({array}, {0}), StorageClass::PushConstant);
  }

  Value word(size_t position) override {
    return LoadOp::create(
        *this,
        AccessChainOp::create(*this, arguments, mlir::ValueRange{index(0), index(position)}));
  }

  mlir::OwningOpRef<mlir::ModuleOp> finish(int64_t) override {
    ReturnOp::create(*this);
    fillVulkanGaps(*this, function);
    return std::move(module);
  }

  Values loadShared(const Shared &array, const Dim &offset, int64_t count) override {
    if (count == kQuad && array.hasQuads)
      return unpack(LoadOp::create(*this, pointerTo(array, {floorDiv(offset, kQuad)})));
    Values values;
    for (int64_t i = 0; i < count; ++i)
      values.push_back(LoadOp::create(*this, pointerToScalar(array, offset + i)));
    return values;
  }

  void storeShared(const Values &values, const Shared &array, const Dim &offset) override {
    if (values.size() == kQuad && array.hasQuads)
      StoreOp::create(*this, pointerTo(array, {floorDiv(offset, kQuad)}), pack(values));
    else
      for (int64_t i = 0; i < std::ssize(values); ++i)
        StoreOp::create(*this, pointerToScalar(array, offset + i), values[i]);
  }

protected:
  Value loadGlobal(mlir::Type type, Value address) override {
    return LoadOp::create(*this, pointerAt(address, type), isAlignedAccess(), alignmentOf(type));
  }

  void storeGlobal(Value value, Value address) override {
    StoreOp::create(*this, pointerAt(address, value.getType()), value, isAlignedAccess(),
                    alignmentOf(value.getType()));
  }

  Value createShared(mlir::Type scalar, int64_t count, bool hasQuads) override {
    return global(hasQuads ? ArrayType::get(mlir::VectorType::get({kQuad}, scalar), count / kQuad)
                           : ArrayType::get(scalar, count),
                  StorageClass::Workgroup);
  }

  Value createSlot(mlir::Type type) override {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    return VariableOp::create(*this, PointerType::get(type, StorageClass::Function),
                              StorageClass::Function, nullptr);
  }
  Value loadSlot(mlir::Type, Value slot) override { return LoadOp::create(*this, slot); }
  void storeSlot(Value value, Value slot) override { StoreOp::create(*this, slot, value); }

private:
  Value index(size_t value) {
    return ConstantOp::create(*this, getI32Type(), getI32IntegerAttr(static_cast<int32_t>(value)));
  }
  MemoryAccessAttr isAlignedAccess() {
    return MemoryAccessAttr::get(getContext(), MemoryAccess::Aligned);
  }
  mlir::IntegerAttr alignmentOf(mlir::Type type) {
    return getI32IntegerAttr(static_cast<int32_t>(bytesOf(type)));
  }

  Value pointerAt(Value address, mlir::Type type) {
    return ConvertUToPtrOp::create(
        *this, PointerType::get(type, StorageClass::PhysicalStorageBuffer), address);
  }

  Value pointerTo(const Shared &array, const Index &position) {
    return AccessChainOp::create(
        *this, array.handle, llvm::map_to_vector(position, [&](const Dim &i) { return emit(i); }));
  }
  Value pointerToScalar(const Shared &array, const Dim &offset) {
    return pointerTo(array, array.hasQuads ? Index{floorDiv(offset, kQuad), mod(offset, kQuad)}
                                           : Index{offset});
  }

  /// The address of a new variable of the module.
  Value global(mlir::Type type, StorageClass storage) {
    InsertionGuard guard(*this);
    setInsertionPoint(function);
    auto variable = GlobalVariableOp::create(*this, PointerType::get(type, storage),
                                             "memory" + std::to_string(globals++), nullptr);
    setInsertionPointToStart(&function.front());
    return AddressOfOp::create(*this, variable);
  }

  mlir::OwningOpRef<mlir::ModuleOp> module;
  ModuleOp shader;
  FuncOp function;
  Value arguments;
  int64_t globals = 0;
};

} // namespace

std::unique_ptr<GpuBuilder> createSpirvBuilder(mlir::MLIRContext *context, const Target &target,
                                               const std::string &name, size_t words) {
  return std::make_unique<SpirvBuilder>(context, target, name, words);
}

} // namespace opweave::gpu
