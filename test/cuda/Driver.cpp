// A libcuda.so.1 with no GPU behind it. It holds its caller to the API's rules, and interprets PTX.
//
// OPWEAVE_SIMULATED_GPUS lists the devices, such as "sm_80,sm_90". An sm_87 is integrated. Each has
// 1 GiB, which the host cannot reach. Work waits until its stream is synchronized. A broken rule
// fails the call and prints a line, as does anything that is left at exit.
#include "../../lib/Runtime/Cuda/Driver.h"
#include "Block.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>

#include <sstream>
#include <utility>

namespace cuda = opweave::runtime::cuda;
using namespace opweave::simulator;
using cuda::Address, cuda::Result;
using Work = std::vector<std::function<void()>>;

namespace opweave::runtime::cuda {

struct ContextState {
  int capability;
  bool isRetained = false;
  size_t usedBytes = 0;
};
struct EventState {
  /// Blocks run so far, which stand for time.
  std::optional<int64_t> time;
};
struct FunctionState : Program {
  using Program::Program;
};
struct ModuleState {
  FunctionState function;
};
struct GraphState {
  Work work;
};
struct GraphExecState : GraphState {};
struct StreamState {
  Work queued;
  std::optional<Work> captured;
};

} // namespace opweave::runtime::cuda

namespace {

constexpr size_t kDeviceBytes = size_t{1} << 30, kMaxSharedBytes = 48 << 10;
constexpr Result kNoDevice = 100, kInvalidPtx = 218;

struct Allocation {
  cuda::Context context;
  bool isPinned;
  std::vector<char> data;
};

struct State {
  ~State() {
    if (!objects.empty() || !allocations.empty())
      std::fprintf(stderr, "simulated CUDA: %zu objects and %zu allocations were never freed\n",
                   objects.size(), allocations.size());
  }

  std::mutex mutex;
  std::vector<cuda::ContextState> devices;
  /// The live handles, and their contexts.
  std::map<const void *, cuda::Context> objects;
  std::map<Address, Allocation> allocations;
  /// No host pointer is this high.
  Address nextAddress = Address{1} << 60;
  int64_t blocksRun = 0;
  std::map<std::string, int64_t, std::less<>> calls;
} state;

thread_local std::vector<cuda::Context> contexts;
thread_local std::string lastViolation;

template <typename Action>
Result attempt(const char *name, Action &&action) {
  std::lock_guard lock(state.mutex);
  ++state.calls[name];
  try {
    require(!state.devices.empty() || name == std::string_view("cuInit"), "no cuInit came first");
    if constexpr (std::is_void_v<decltype(action())>)
      action();
    else
      return action();
    return cuda::kSuccess;
  } catch (const Violation &violation) {
    lastViolation = violation.what();
    std::fprintf(stderr, "simulated CUDA: %s: %s\n", name, violation.what());
    return violation.result;
  }
}

cuda::Context current() {
  require(!contexts.empty(), "no context is current");
  return contexts.back();
}

cuda::ContextState &deviceAt(size_t ordinal) {
  require(ordinal < state.devices.size(), "no such device");
  return state.devices[ordinal];
}

template <typename Object>
Object *adopt(Object object) {
  cuda::Context context = current();
  auto *made = new Object(std::move(object));
  state.objects[made] = context;
  return made;
}

/// A module's function has the module's address.
template <typename Object>
Object &live(Object *object) {
  auto found = state.objects.find(object);
  require(found != state.objects.end(), "a handle that was freed, or never made");
  require(found->second == current(), "a handle of another context");
  return *object;
}

template <typename Object>
void destroy(Object *object) {
  state.objects.erase(&live(object));
  delete object;
}

/// The allocation that holds all of these bytes, or the end.
auto findAllocation(Address address, size_t bytes) {
  auto after = state.allocations.upper_bound(address);
  if (after != state.allocations.begin())
    if (auto found = std::prev(after);
        address - found->first < found->second.data.size() &&
        bytes <= found->second.data.size() - (address - found->first))
      return found;
  return state.allocations.end();
}

char *reach(uint64_t address, size_t bytes) {
  auto found = findAllocation(address, bytes);
  require(found != state.allocations.end(), "an access outside all allocations");
  require(found->second.context == current(), "an access to another device's memory");
  return &found->second.data[address - found->first];
}

Allocation allocate(size_t bytes, bool isPinned) {
  require(bytes > 0, "an empty allocation");
  return {current(), isPinned, std::vector<char>(bytes, '\xff')};
}

void release(Address address, bool isPinned) {
  auto found = state.allocations.find(address);
  require(found != state.allocations.end() && found->second.isPinned == isPinned &&
              found->second.context == current(),
          "not an allocation of this kind and context");
  current()->usedBytes -= isPinned ? 0 : found->second.data.size();
  state.allocations.erase(found);
}

void enqueue(cuda::Stream stream, std::function<void()> step) {
  (live(stream).captured ? *stream->captured : stream->queued).push_back(std::move(step));
}

void checkFits(const Program &program) {
  size_t sharedBytes = 0;
  for (const Array &array : program.arrays)
    sharedBytes += array.isShared ? array.bytes : 0;
  require(sharedBytes <= kMaxSharedBytes, "too much static shared memory");
  require(program.architecture <= current()->capability, "the .target is newer than the device");
}

} // namespace

// The compiler checks each definition against the runtime's declaration.
#define OPWEAVE_DECLARE(name, symbol, ...) extern "C" Result symbol(__VA_ARGS__);
namespace opweave::runtime::cuda {
OPWEAVE_CUDA_FUNCTIONS(OPWEAVE_DECLARE) // NOLINT(readability-identifier-naming)

/// How often a function was called.
extern "C" int64_t opweave_simulated_calls(const char *name) {
  std::lock_guard lock(state.mutex);
  return state.calls[name];
}

Result cuInit(unsigned flags) {
  return attempt(__func__, [&] {
    require(flags == 0, "unknown flags");
    const char *list = std::getenv("OPWEAVE_SIMULATED_GPUS");
    std::istringstream names(state.devices.empty() ? list ? list : "sm_90" : "");
    for (std::string name; std::getline(names, name, ',');)
      state.devices.push_back({std::stoi(name.substr(3))});
    lastViolation = "there is no device";
    return state.devices.empty() ? kNoDevice : kSuccess;
  });
}

Result cuGetErrorName(Result result, const char **name) {
  *name = result == kNoDevice ? "CUDA_ERROR_NO_DEVICE" : "a simulated error";
  return kSuccess;
}

Result cuGetErrorString(Result, const char **text) {
  *text = lastViolation.c_str();
  return kSuccess;
}

Result cuDeviceGetCount(int *count) {
  return attempt(__func__, [&] { *count = state.devices.size(); });
}

Result cuDeviceGet(int *device, int ordinal) {
  return attempt(__func__, [&] { *device = &deviceAt(ordinal) - state.devices.data(); });
}

Result cuDeviceGetName(char *name, int length, int device) {
  return attempt(__func__, [&] {
    std::snprintf(name, length, "Simulated GPU %d", deviceAt(device).capability);
  });
}

Result cuDeviceGetAttribute(int *value, int attribute, int device) {
  return attempt(__func__, [&] {
    int capability = deviceAt(device).capability;
    std::map<int, int> values{{kIntegrated, capability == 87},
                              {kCapabilityMajor, capability / 10},
                              {kCapabilityMinor, capability % 10}};
    require(values.contains(attribute), "an unknown attribute");
    *value = values[attribute];
  });
}

Result cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return attempt(__func__, [&] {
    deviceAt(device);
    *bytes = kDeviceBytes;
  });
}

Result cuDevicePrimaryCtxRetain(Context *context, int device) {
  return attempt(__func__, [&] { (*context = &deviceAt(device))->isRetained = true; });
}

Result cuCtxPushCurrent_v2(Context context) {
  return attempt(__func__, [&] {
    require(context && context->isRetained, "the context was not retained");
    contexts.push_back(context);
  });
}

Result cuCtxPopCurrent_v2(Context *context) {
  return attempt(__func__, [&] {
    *context = current();
    contexts.pop_back();
  });
}

Result cuMemAlloc_v2(Address *address, size_t bytes) {
  return attempt(__func__, [&] {
    if (bytes > kDeviceBytes - current()->usedBytes)
      return kOutOfMemory;
    state.allocations[ *address = state.nextAddress += 2 * kDeviceBytes] = allocate(bytes, false);
    current()->usedBytes += bytes;
    return kSuccess;
  });
}

Result cuMemFree_v2(Address address) {
  return attempt(__func__, [&] { release(address, false); });
}

Result cuMemHostAlloc(void **host, size_t bytes, unsigned flags) {
  return attempt(__func__, [&] {
    require(flags == kMappedToDevice, "unknown flags");
    Allocation allocation = allocate(bytes, true);
    *host = allocation.data.data();
    state.allocations[reinterpret_cast<Address>(*host)] = std::move(allocation);
  });
}

Result cuMemHostGetDevicePointer_v2(Address *address, void *host, unsigned flags) {
  return attempt(__func__, [&] {
    *address = reinterpret_cast<Address>(host);
    require(flags == 0 && reach(*address, 1) == host, "the memory is not pinned");
  });
}

Result cuMemFreeHost(void *host) {
  return attempt(__func__, [&] { release(reinterpret_cast<Address>(host), true); });
}

Result cuPointerGetAttribute(void *value, int attribute, Address address) {
  return attempt(__func__, [&] {
    require(attribute == kPointerDevice, "an unknown attribute");
    auto found = findAllocation(address, 1);
    if (found == state.allocations.end())
      return /*invalid value*/ 1;
    *static_cast<int *>(value) = found->second.context - state.devices.data();
    return kSuccess;
  });
}

Result cuMemcpyAsync(Address to, Address from, size_t bytes, Stream stream) {
  return attempt(__func__, [&] {
    enqueue(stream, [=] { std::memcpy(reach(to, bytes), reach(from, bytes), bytes); });
  });
}

Result cuModuleLoadDataEx(Module *module, const void *image, unsigned count, int *options,
                          void **values) {
  return attempt(__func__, [&] {
    require(count == 2 && options[0] == kErrorLog && options[1] == kErrorLogBytes,
            "unknown options");
    try {
      ModuleState parsed{FunctionState(static_cast<const char *>(image))};
      checkFits(parsed.function);
      *module = adopt(std::move(parsed));
    } catch (const Violation &violation) {
      std::snprintf(static_cast<char *>(values[0]), reinterpret_cast<size_t>(values[1]), "%s",
                    violation.what());
      lastViolation = "the PTX did not compile";
      return kInvalidPtx;
    }
    return kSuccess;
  });
}

Result cuModuleGetFunction(Function *function, Module module, const char *name) {
  return attempt(__func__, [&] {
    require(live(module).function.entry == name, "no kernel of that name");
    *function = &module->function;
  });
}

Result cuModuleUnload(Module module) {
  return attempt(__func__, [&] { destroy(module); });
}

Result cuLaunchKernel(Function function, unsigned width, unsigned height, unsigned depth,
                      unsigned threads, unsigned threadsY, unsigned threadsZ, unsigned sharedBytes,
                      Stream stream, void **parameters, void **extra) {
  return attempt(__func__, [&] {
    require(width > 0 && width <= INT32_MAX && height > 0 && height <= UINT16_MAX, "a bad grid");
    require(threads > 0 && threads <= live(function).maxThreads, "a bad block");
    require(depth == 1 && threadsY == 1 && threadsZ == 1 && sharedBytes == 0 && !extra,
            "a launch of a form that is not simulated");
    std::vector<uint64_t> arguments;
    for (void *parameter : std::span(parameters, function->parameters.size()))
      arguments.push_back(*static_cast<uint64_t *>(parameter));
    enqueue(stream, [=] {
      GlobalMemory global = reach;
      // Last to first, since a kernel must not count on any order.
      for (size_t block = size_t{width} * height; block-- > 0; ++state.blocksRun)
        Block(live(function), global, arguments, threads, block % width, block / width).run();
    });
  });
}

Result cuStreamCreate(Stream *stream, unsigned flags) {
  return attempt(__func__, [&] {
    require(flags == kNonBlocking, "a stream whose capture would block the default stream");
    *stream = adopt(StreamState{});
  });
}

Result cuStreamSynchronize(Stream stream) {
  return attempt(__func__, [&] {
    require(!live(stream).captured, "the stream is capturing");
    for (auto &step : std::exchange(stream->queued, {}))
      step();
  });
}

Result cuStreamDestroy_v2(Stream stream) {
  return attempt(__func__, [&] {
    require(!live(stream).captured && stream->queued.empty(), "the stream is in use");
    destroy(stream);
  });
}

Result cuStreamBeginCapture_v2(Stream stream, int mode) {
  return attempt(__func__, [&] {
    require(!live(stream).captured && mode == kRelaxedCapture,
            "a capture that would get in the way");
    stream->captured.emplace();
  });
}

Result cuStreamEndCapture(Stream stream, Graph *graph) {
  return attempt(__func__, [&] {
    require(live(stream).captured.has_value(), "the stream is not capturing");
    *graph = adopt(GraphState{*std::exchange(stream->captured, {})});
  });
}

Result cuGraphInstantiateWithFlags(GraphExec *executable, Graph graph, unsigned long long flags) {
  return attempt(__func__, [&] {
    require(flags == 0, "unknown flags");
    *executable = adopt(GraphExecState{live(graph)});
  });
}

Result cuGraphLaunch(GraphExec executable, Stream stream) {
  return attempt(__func__, [&] {
    require(!live(stream).captured, "the stream is capturing");
    for (auto &step : live(executable).work)
      enqueue(stream, step);
  });
}

Result cuGraphDestroy(Graph graph) {
  return attempt(__func__, [&] { destroy(graph); });
}

Result cuGraphExecDestroy(GraphExec executable) {
  return attempt(__func__, [&] { destroy(executable); });
}

Result cuEventCreate(Event *event, unsigned flags) {
  return attempt(__func__, [&] {
    require(flags == 0, "unknown flags");
    *event = adopt(EventState{});
  });
}

Result cuEventRecordWithFlags(Event event, Stream stream, unsigned flags) {
  return attempt(__func__, [&] {
    require((flags == kRecordInGraph) == live(stream).captured.has_value(),
            "an event is external exactly where it is captured");
    enqueue(stream, [=] { live(event).time = state.blocksRun; });
  });
}

Result cuEventElapsedTime(float *milliseconds, Event start, Event end) {
  return attempt(__func__, [&] {
    require(live(start).time && live(end).time, "an event that has not happened");
    *milliseconds = static_cast<float>(*end->time - *start->time);
  });
}

Result cuEventDestroy_v2(Event event) {
  return attempt(__func__, [&] { destroy(event); });
}

} // namespace opweave::runtime::cuda
