#pragma once

#include "opweave/Codegen/KernelBuilder.h"

#include "mlir/IR/BuiltinOps.h"

namespace opweave::cpu {

using codegen::Register;

inline constexpr int64_t kCacheLine = 64;

/// The values are LLVM's prefetch hints.
enum class Cache : uint8_t { Level1 = 3, Level2 = 2 };

/// Builds one function, in a module of its own, on plain pointers. The function returns 1 if a
/// fault was reported, and 0 otherwise.
class CpuBuilder : public codegen::KernelBuilder {
public:
  /// The function takes `pointers` pointers and then `integers` i64s.
  CpuBuilder(mlir::MLIRContext *context, const std::string &name, size_t pointers, size_t integers);

  mlir::Value argument(unsigned position) const { return entry->getArgument(position); }
  /// Reads the symbols' values from the start of `sizes`.
  void bindSymbols(mlir::Value sizes, std::span<const std::string> symbols);
  mlir::OwningOpRef<mlir::ModuleOp> finish();

  /// `offset` elements of `type` past `base`.
  mlir::Value pointer(mlir::Value base, mlir::Type type, const Dim &offset);
  mlir::Value loadPointer(mlir::Value table, int64_t position);
  mlir::Value selectPointer(mlir::Value condition, mlir::Value then, mlir::Value otherwise);
  /// Static memory that repeats a byte.
  mlir::Value filled(int64_t bytes, char fill = 0);
  mlir::Value stackArray(mlir::Type type, int64_t count);
  void prefetch(mlir::Value address, Cache level);
  /// Takes the line from other cores, so that a store need not wait for them.
  void prefetchToWrite(mlir::Value address);
  /// The bytes from the start of its cache line to `address`.
  Dim offsetInLine(mlir::Value address);
  /// Stores a vector past the caches, which spares reading its line. It must be aligned to its
  /// size.
  void stream(mlir::Value vector, mlir::Value buffer, const Dim &offset);

  mlir::Value scaleByPowerOfTwo(mlir::Value x, mlir::Value exponent) override;
  mlir::Value lookUp(std::span<const float, codegen::kTableSize> table,
                     mlir::Value positions) override;
  mlir::Value lookUpBytes(mlir::Value table, mlir::Value positions) override;
  void reportFault(mlir::Value condition) override;

protected:
  mlir::Value createSlot(mlir::Type type) override { return stackArray(type, 1); }
  mlir::Value loadSlot(mlir::Type type, mlir::Value slot) override;
  void storeSlot(mlir::Value value, mlir::Value slot) override;
  mlir::Value loadContiguous(mlir::Type type, mlir::Value buffer, const Dim &offset,
                             mlir::Value mask) override;
  void storeContiguous(mlir::Value value, mlir::Value buffer, const Dim &offset,
                       mlir::Value mask) override;
  mlir::Value gather(mlir::Type type, mlir::Value buffer, mlir::Value offsets,
                     mlir::Value mask) override;
  void scatter(mlir::Value value, mlir::Value buffer, mlir::Value offsets,
               mlir::Value mask) override;

private:
  mlir::Value lanePointers(mlir::Type type, mlir::Value buffer, mlir::Value offsets);
  mlir::Value orAllLanes(mlir::Value mask, int64_t count);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::Type pointerType;
  mlir::Block *entry;
  std::optional<Register> fault;
  bool hasStreamed = false;
};

} // namespace opweave::cpu
