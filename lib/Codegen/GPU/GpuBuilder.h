#pragma once

#include "Target.h"
#include "opweave/Codegen/KernelBuilder.h"

namespace opweave::gpu {

/// Neighbouring elements that one thread loads or stores at once: 16 bytes of float32.
inline constexpr int64_t kQuad = 4;

using Values = llvm::SmallVector<mlir::Value, kQuad>;

/// Builds the code of one thread of a kernel. All its arithmetic is on scalars, and a buffer is a
/// 64-bit address. A back end supplies the memory operations.
class GpuBuilder : public codegen::KernelBuilder {
public:
  GpuBuilder(mlir::MLIRContext *context, const Target &target);

  /// The argument at `position` of those that the kernel takes directly.
  virtual mlir::Value word(size_t position) = 0;
  virtual mlir::OwningOpRef<mlir::ModuleOp> finish(int64_t threads) = 0;
  /// `alignedBuffers` start at multiples of 16 bytes.
  void setBuffers(mlir::Value fault, llvm::ArrayRef<mlir::Value> alignedBuffers);

  mlir::Value threadId();
  mlir::Value workgroupId();
  void barrier();

  /// Runs `body`, whose loads and stores of neighbouring elements become one access where they are
  /// known to be aligned. It must store under no condition, and load nothing that it stores.
  void inQuads(llvm::function_ref<void()> body);
  bool isAligned(mlir::Value buffer, const Dim &offset, int64_t count) const;

  /// Memory of the workgroup, for `count` scalars.
  struct Shared {
    mlir::Value handle;
    mlir::Type scalar;
    /// Whether it can be accessed a quad at a time.
    bool hasQuads = false;
  };
  Shared shared(mlir::Type scalar, int64_t count, bool hasQuads);
  int64_t sharedBytes() const { return sharedTotal; }
  /// `offset` must be a multiple of the count, which is 1, 2 or 4.
  virtual Values loadShared(const Shared &array, const Dim &offset, int64_t count) = 0;
  virtual void storeShared(const Values &values, const Shared &array, const Dim &offset) = 0;

  /// A value of any type as one or two i32, and back.
  Values toWords(mlir::Value value);
  mlir::Value fromWords(const Values &words, mlir::Type type);
  /// The value that the thread has whose number differs in the bit `distance`. All threads of the
  /// subgroup must ask together.
  mlir::Value exchange(mlir::Value value, int64_t distance);

  /// Whether the next two exist. The copy of 16 bytes gives zeros unless `isValid`, and is done
  /// for this thread once it has waited.
  virtual bool copiesAsync() const { return false; }
  virtual void copyAsync(const Shared &array, const Dim &target, mlir::Value buffer,
                         const Dim &offset, mlir::Value isValid) {}
  virtual void waitForCopies() {}

  /// Tensor cores, where the target's precision uses them. A fragment is one register of one or two
  /// rounded factors. `multiplyFragments` adds a 16 x 8 product to the four sums of each thread.
  virtual mlir::Value toFragment(const Values &factors) { return nullptr; }
  virtual Values multiplyFragments(const Values &left, const Values &right, const Values &sums) {
    return {};
  }

  mlir::Value scaleByPowerOfTwo(mlir::Value x, mlir::Value exponent) override;
  void reportFault(mlir::Value condition) override;

  const Target &target;

protected:
  /// `type` is a scalar or a vector, and `address` is aligned to its size.
  virtual mlir::Value loadGlobal(mlir::Type type, mlir::Value address) = 0;
  virtual void storeGlobal(mlir::Value value, mlir::Value address) = 0;
  virtual mlir::Value createShared(mlir::Type scalar, int64_t count, bool hasQuads) = 0;

  static unsigned bytesOf(mlir::Type type);
  /// One scalar stays as it is.
  mlir::Value pack(const Values &values);
  Values unpack(mlir::Value value);
  mlir::Value addressOf(mlir::Value buffer, mlir::Type scalar, const Dim &offset);

  mlir::Value loadContiguous(mlir::Type type, mlir::Value buffer, const Dim &offset,
                             mlir::Value mask) override;
  void storeContiguous(mlir::Value value, mlir::Value buffer, const Dim &offset,
                       mlir::Value mask) override;

private:
  struct Store {
    mlir::Value value, buffer;
    Dim offset;
  };

  void flush(std::vector<Store> stores);

  mlir::Value fault;
  llvm::DenseSet<mlir::Value> aligned;
  int64_t sharedTotal = 0;
  /// Set within `inQuads`.
  std::optional<std::vector<Store>> pending;
};

} // namespace opweave::gpu
