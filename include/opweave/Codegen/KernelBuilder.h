#pragma once

#include "opweave/Support/Dim.h"
#include "opweave/Support/ElementType.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringMap.h"

namespace opweave::codegen {

/// Up to this stride between lanes, a load takes whole vectors and shuffles them.
inline constexpr int64_t kMaxShuffledStride = 4;

/// 32-bit indices serve up to this many elements, which leaves them room to run past the end.
inline constexpr int64_t kMaxNarrowCount = int64_t{1} << 30;

/// The entries of a table that fills one register.
inline constexpr int64_t kTableSize = 16;

/// The lanes of a vector. An index that uses `lane` stands for one element in each lane.
struct Lanes {
  int64_t count = 1;
  Dim lane;
  /// Null if all lanes are active. At least one always is.
  mlir::Value mask;
};

/// Emits `scf`, `arith` and `vector` for Dims, control flow and memory. A value is a scalar where
/// it is the same in all lanes, and a vector otherwise. A target supplies the memory operations.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Body = llvm::function_ref<void(const Dim &)>;

  explicit KernelBuilder(mlir::MLIRContext *context);
  virtual ~KernelBuilder() = default;

  /// The type in registers: without a sign, with i1 for bool, and a vector if `count` is not 1.
  mlir::Type registerType(ElementType element, int64_t count = 1);
  mlir::Value constant(mlir::Type type, double value);
  mlir::Value integer(mlir::Type type, int64_t value);
  /// Leaves a vector as it is.
  mlir::Value splat(mlir::Value value, int64_t count);
  static int64_t laneCount(mlir::Value value);

  /// An integer of `indexBits`, or a vector of them if `dim` varies between lanes.
  mlir::Value emit(const Dim &dim);
  mlir::Value emitInt64(const Dim &dim);
  bool varies(const Dim &dim) const;
  /// Gives a symbol its value.
  void bind(const std::string &symbol, mlir::Value value) { leaves[symbol] = toIndex(value); }
  /// A new variable for `value`, which the caller knows to lie in [0, extent).
  Dim variable(mlir::Value value, const Dim &extent);
  /// The same for an expression, computed here and now. Constants stay as they are.
  Dim variable(const Dim &value, const Dim &extent);
  /// The same for an expression of any value, even negative.
  Dim opaque(const Dim &value);
  /// Whether all `conditions` are at least 0, in each lane if any varies.
  mlir::Value holds(std::span<const Dim> conditions, const Lanes &lanes = {});
  /// Conditions, the same in all lanes, under which `conditions` hold in every lane.
  std::optional<std::vector<Dim>> inAllLanes(std::span<const Dim> conditions,
                                             const Lanes &lanes) const;
  /// The first `active` of `count` lanes, which must be at least one.
  Lanes lanes(int64_t count, const Dim &active);

  /// Runs `body` for each of [begin, end), which lies in [0, extent).
  void loop(const Dim &begin, const Dim &end, const Dim &extent, Body body);
  void loop(const Dim &extent, Body body) { loop(0, extent, extent, body); }
  /// The same, but a static loop of at most `limit` steps becomes straight code.
  void unrolledLoop(const Dim &extent, int64_t limit, Body body);
  /// A nest of those, whose body is repeated at most `limit` times.
  void unrolledLoops(std::span<const Dim> extents, int64_t limit,
                     llvm::function_ref<void(const Index &)> body);
  /// Runs `body` for vectors [begin, end) of those that cover `extent`, with the lanes' positions.
  void vectorLoop(const Dim &extent, int64_t width, const Dim &begin, const Dim &end,
                  llvm::function_ref<void(const Dim &, const Lanes &)> body);
  /// The same for all of a fixed extent of at least one vector. The first vector may have code of
  /// its own. The last does, and moves back to end with the others: it needs no mask, but repeats
  /// some positions.
  void peeledLoop(int64_t extent, int64_t width, bool peelsFirst,
                  llvm::function_ref<void(const Dim &, const Lanes &)> body);
  /// Emits no branch if the conditions are decided at compile time.
  void when(std::vector<Dim> conditions, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise = nullptr);
  /// `condition` is an i1.
  void whenTrue(mlir::Value condition, llvm::function_ref<void()> then);
  /// Evaluates one of the two, and splats it if `type` is a vector.
  mlir::Value choose(mlir::Value condition, mlir::Type type, llvm::function_ref<mlir::Value()> then,
                     llvm::function_ref<mlir::Value()> otherwise);

  /// Reuses what `compute` gave for `key` in this region or one around it.
  mlir::Value cached(const std::string &key, llvm::function_ref<mlir::Value()> compute);

  /// Both pick a scalar, a vector or a lane-by-lane access from how `offset` varies.
  mlir::Value load(mlir::Value buffer, ElementType element, const Dim &offset, const Lanes &lanes);
  void store(mlir::Value value, mlir::Value buffer, ElementType element, const Dim &offset,
             const Lanes &lanes);
  /// Stores `second` right after `first`, in each lane.
  void storePair(mlir::Value first, mlir::Value second, mlir::Value buffer, ElementType element,
                 const Dim &offset, const Lanes &lanes);

  /// `x * 2^exponent` for float32. Only a target with `hasScaleInstruction` needs it.
  virtual mlir::Value scaleByPowerOfTwo(mlir::Value x, mlir::Value exponent) { return nullptr; }
  /// For each lane of int32 `positions`, the entry of `table` that its low bits number. Only a
  /// target with `hasLookUpInstruction` needs it.
  virtual mlir::Value lookUp(std::span<const float, kTableSize> table, mlir::Value positions) {
    return nullptr;
  }

  /// The same for `kTableSize` lanes of bytes, and 256 bytes in memory.
  virtual mlir::Value lookUpBytes(mlir::Value table, mlir::Value positions) { return nullptr; }

  /// Whether one instruction rounds a vector of float32 to bfloat16, and may flush subnormals.
  bool roundsToBFloat16 = false;
  bool hasScaleInstruction = false, hasLookUpInstruction = false;
  /// If not, functions that would be calls are written out, and every multiply-add is fused.
  bool hasMathLibrary = true;
  unsigned indexBits = 64;
  /// Whether a constant of some index did not fit into those.
  bool hasIndexOverflow = false;

  /// Makes the run fail if `condition`, a scalar, is true.
  virtual void reportFault(mlir::Value condition) = 0;

protected:
  friend class Register;
  virtual mlir::Value createSlot(mlir::Type type) = 0;
  virtual mlir::Value loadSlot(mlir::Type type, mlir::Value slot) = 0;
  virtual void storeSlot(mlir::Value value, mlir::Value slot) = 0;

  /// `offset` counts scalars. `mask` may be null.
  virtual mlir::Value loadContiguous(mlir::Type type, mlir::Value buffer, const Dim &offset,
                                     mlir::Value mask) = 0;
  virtual void storeContiguous(mlir::Value value, mlir::Value buffer, const Dim &offset,
                               mlir::Value mask) = 0;
  /// Only a target that uses lanes needs these two.
  virtual mlir::Value gather(mlir::Type type, mlir::Value buffer, mlir::Value offsets,
                             mlir::Value mask) {
    return nullptr;
  }
  virtual void scatter(mlir::Value value, mlir::Value buffer, mlir::Value offsets,
                       mlir::Value mask) {}
  /// Multiplies two sizes or offsets.
  virtual mlir::Value multiply(mlir::Value lhs, mlir::Value rhs);

private:
  /// An expression that is `first + stride * lane`.
  struct Linear {
    Dim first, stride;
  };
  std::optional<Linear> acrossLanes(const Dim &dim, const Lanes &lanes) const;
  mlir::Value loadAndShuffle(mlir::Type type, mlir::Value buffer, const Linear &linear,
                             const Lanes &lanes);
  mlir::Value toIndex(mlir::Value value);
  mlir::Value indexConstant(int64_t value);
  mlir::Value emitAtom(const Dim::Atom &atom);
  mlir::Value holds(const Dim &condition, const Lanes &lanes);
  mlir::Value laneNumbers(int64_t count, unsigned bits);
  void inRegion(mlir::Block *block, llvm::function_ref<void()> body);

  llvm::StringMap<mlir::Value> leaves;
  std::vector<llvm::StringMap<mlir::Value>> scopes{1};
};

/// A mutable variable, which ends up in a register.
class Register {
public:
  Register(KernelBuilder &builder, mlir::Value initial)
      : b(&builder), type(initial.getType()), slot(builder.createSlot(type)) {
    set(initial);
  }
  mlir::Value get() const { return b->loadSlot(type, slot); }
  void set(mlir::Value value) const { b->storeSlot(value, slot); }

private:
  KernelBuilder *b;
  mlir::Type type;
  mlir::Value slot;
};

} // namespace opweave::codegen
