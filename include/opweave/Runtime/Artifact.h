#pragma once

#include "opweave/runtime.h"

#include <array>
#include <span>

/// The contract between the compiler and the runtime. An artifact is an ELF shared object with a
/// note that gives its format version, and one exported symbol, its `Descriptor`. Every field is 8
/// bytes wide, so the compiler writes each struct as an array of words.
namespace opweave::artifact {

inline constexpr uint32_t kFormatVersion = 3;
inline constexpr const char *kNoteName = "Opweave";
inline constexpr const char *kDescriptorSymbol = "opweave_artifact";

/// The x86-64 extensions that an artifact can need.
// clang-format off
#define OPWEAVE_X86_FEATURES(FEATURE)                                                              \
  FEATURE("sse3") FEATURE("ssse3") FEATURE("sse4.1") FEATURE("sse4.2") FEATURE("avx")              \
  FEATURE("avx2") FEATURE("f16c") FEATURE("fma") FEATURE("bmi") FEATURE("bmi2")                    \
  FEATURE("avx512f") FEATURE("avx512vl") FEATURE("avx512bw") FEATURE("avx512dq")                   \
  FEATURE("avx512vnni") FEATURE("avx512bf16") FEATURE("avxvnni")
// clang-format on
/// The same for AArch64.
inline constexpr std::array kAArch64Features{"dotprod", "bf16"};

template <typename T>
struct Table {
  const T *data;
  size_t size;

  std::span<const T> entries() const { return {data, size}; }
};

/// A constant if it is not negative, and otherwise the complement of a position in the sizes.
struct Size {
  int64_t code;

  int64_t in(const int64_t *sizes) const { return code >= 0 ? code : sizes[~code]; }
};

/// Runs tasks [begin, end). Tasks write disjoint memory, and their results do not depend on how
/// they are split. `buffers` has the inputs and then the result. Returns nonzero for a bad index.
using Kernel = int32_t (*)(void *const *buffers, const int64_t *sizes, int64_t begin, int64_t end);

/// `sizes` starts with the symbols' values. Fills in the rest, or returns nonzero on overflow.
using ComputeSizes = int32_t (*)(int64_t *sizes);

enum class Space : int64_t { Input, Output, Weights, Workspace }; // NOLINT(performance-enum-size)

struct Buffer {
  Space space;
  /// The number of an input or output, or else an offset in bytes.
  Size position;
};

struct Launch {
  Kernel kernel;
  const char *name;
  const char *sourceNodes;
  Size tasks, flops, bytes;
  Table<Buffer> buffers;
};

struct Requirement {
  /// The inputs are refused if this is negative.
  Size condition;
  const char *message;
};

struct DeviceProgram;
struct Segment;
struct Step;
struct NativeCall;

/// It grows only at its end. The runtime reads the fields that an older version lacks as zeros.
struct Descriptor {
  const char *cpu;
  Table<const char *> features;
  Table<opweave_port> inputs, outputs;
  /// The shapes of all inputs and of all outputs, one after another.
  Table<Size> inputSizes, outputSizes;
  Table<const char *> symbols;
  size_t sizeCount;
  ComputeSizes computeSizes;
  Table<Requirement> requirements;
  Table<Launch> launches;
  Size workspaceBytes;
  Table<char> weights;

  // Since version 3.

  /// Null for the CPU.
  const DeviceProgram *program;
  /// Empty without control flow. With it, `computeSizes` serves the inputs' shapes alone, and the
  /// outputs' shapes are sizes of the last segment.
  Table<Segment> segments;
  Table<Step> steps;
  size_t slotCount;
  /// The names of the native operators that the steps call.
  Table<const char *> operators;
  Table<NativeCall> calls;
};

} // namespace opweave::artifact
