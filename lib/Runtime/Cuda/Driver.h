#pragma once

#include <cstddef>
#include <cstdint>

/// The part of CUDA's driver API that the runtime uses, so that it builds with no toolkit.
namespace opweave::runtime::cuda {

using Result = int;
using Address = unsigned long long;
using Context = struct ContextState *;
using Event = struct EventState *;
using Function = struct FunctionState *;
using Graph = struct GraphState *;
using GraphExec = struct GraphExecState *;
using Module = struct ModuleState *;
using Stream = struct StreamState *;

// clang-format off
/// Our name, the name in cuda.h, and the value.
#define OPWEAVE_CUDA_CONSTANTS(C)                                                                  \
  C(kSuccess, CUDA_SUCCESS, 0)                                                                     \
  C(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                     \
  C(kUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                               \
  C(kIntegrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                               \
  C(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                            \
  C(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                            \
  C(kPointerDevice, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                        \
  C(kErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                                         \
  C(kErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                         \
  C(kMappedToDevice, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                 \
  C(kNonBlocking, CU_STREAM_NON_BLOCKING, 1)                                                       \
  C(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                            \
  C(kRecordInGraph, CU_EVENT_RECORD_EXTERNAL, 1)

/// Our name, the symbol and the parameters. Each returns a `Result`; a device and an enum are ints.
#define OPWEAVE_CUDA_FUNCTIONS(F)                                                                  \
  F(init, cuInit, unsigned)                                                                        \
  F(errorName, cuGetErrorName, Result, const char **)                                              \
  F(errorText, cuGetErrorString, Result, const char **)                                            \
  F(countDevices, cuDeviceGetCount, int *)                                                         \
  F(getDevice, cuDeviceGet, int *, int)                                                            \
  F(getName, cuDeviceGetName, char *, int, int)                                                    \
  F(getAttribute, cuDeviceGetAttribute, int *, int, int)                                           \
  F(getMemoryBytes, cuDeviceTotalMem_v2, size_t *, int)                                            \
  F(retainPrimaryContext, cuDevicePrimaryCtxRetain, Context *, int)                                \
  F(pushContext, cuCtxPushCurrent_v2, Context)                                                     \
  F(popContext, cuCtxPopCurrent_v2, Context *)                                                     \
  F(allocate, cuMemAlloc_v2, Address *, size_t)                                                    \
  F(release, cuMemFree_v2, Address)                                                                \
  F(allocatePinned, cuMemHostAlloc, void **, size_t, unsigned)                                     \
  F(getPinnedAddress, cuMemHostGetDevicePointer_v2, Address *, void *, unsigned)                   \
  F(releasePinned, cuMemFreeHost, void *)                                                          \
  F(getPointerAttribute, cuPointerGetAttribute, void *, int, Address)                              \
  F(copy, cuMemcpyAsync, Address, Address, size_t, Stream)                                         \
  F(loadModule, cuModuleLoadDataEx, Module *, const void *, unsigned, int *, void **)              \
  F(getFunction, cuModuleGetFunction, Function *, Module, const char *)                            \
  F(unloadModule, cuModuleUnload, Module)                                                          \
  F(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, Stream, void **, void **)                                                            \
  F(createStream, cuStreamCreate, Stream *, unsigned)                                              \
  F(synchronize, cuStreamSynchronize, Stream)                                                      \
  F(destroyStream, cuStreamDestroy_v2, Stream)                                                     \
  F(beginCapture, cuStreamBeginCapture_v2, Stream, int)                                            \
  F(endCapture, cuStreamEndCapture, Stream, Graph *)                                               \
  F(instantiate, cuGraphInstantiateWithFlags, GraphExec *, Graph, unsigned long long)              \
  F(launchGraph, cuGraphLaunch, GraphExec, Stream)                                                 \
  F(destroyGraph, cuGraphDestroy, Graph)                                                           \
  F(destroyGraphExec, cuGraphExecDestroy, GraphExec)                                               \
  F(createEvent, cuEventCreate, Event *, unsigned)                                                 \
  F(recordEvent, cuEventRecordWithFlags, Event, Stream, unsigned)                                  \
  F(getMilliseconds, cuEventElapsedTime, float *, Event, Event)                                    \
  F(destroyEvent, cuEventDestroy_v2, Event)
// clang-format on

#define OPWEAVE_DECLARE(name, theirs, value) inline constexpr int name = value;
OPWEAVE_CUDA_CONSTANTS(OPWEAVE_DECLARE)
#undef OPWEAVE_DECLARE

/// The functions of libcuda.
struct Driver {
  Driver();

#define OPWEAVE_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__) = nullptr; // NOLINT
  OPWEAVE_CUDA_FUNCTIONS(OPWEAVE_DECLARE)
#undef OPWEAVE_DECLARE
};

/// Throws if there is no driver.
const Driver &cu();

/// `action` completes "CUDA cannot".
void check(Result result, const char *action, const char *details = "");

/// Makes a context current, and then restores the caller's own.
class Current {
public:
  /// It cannot throw, since destructors use it. If it fails, so does the next call.
  explicit Current(Context context) : isPushed(cu().pushContext(context) == kSuccess) {}
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current() {
    if (Context popped = nullptr; isPushed)
      cu().popContext(&popped);
  }

private:
  bool isPushed;
};

} // namespace opweave::runtime::cuda
