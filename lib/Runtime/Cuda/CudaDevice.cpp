// A CUDA device's memory and modules. They are in its primary context, which other libraries share.
#include "../Failure.h"
#include "CudaGraph.h"

#include <array>
#include <cstdlib>
#include <cstring>

namespace opweave::runtime {
namespace cuda {
namespace {

struct Allocation final : Memory {
  explicit Allocation(Context context) : context(context) {}
  ~Allocation() override {
    Current current(context);
    if (host)
      cu().releasePinned(host);
    else if (address)
      cu().release(address);
  }

  Context context;
};

class CudaDevice final : public Device {
public:
  explicit CudaDevice(int ordinal) : ordinal(ordinal) {
    const char *action = "describe a device";
    check(cu().getDevice(&handle, ordinal), action);
    auto attribute = [&](int which) {
      int value = 0;
      check(cu().getAttribute(&value, which, handle), action);
      return value;
    };
    capability = attribute(kCapabilityMajor) * 10 + attribute(kCapabilityMinor);
    architecture = "sm_" + std::to_string(capability);
    size_t bytes = 0;
    check(cu().getMemoryBytes(&bytes, handle), action);
    check(cu().getName(name.data(), name.size() - 1, handle), action);
    description = {nullptr, name.data(), attribute(kIntegrated) ? "integrated" : "discrete",
                   architecture.c_str(), static_cast<int64_t>(bytes)};
  }

  std::string objection(const artifact::DeviceProgram *program) const override {
    if (!program)
      return "";
    // PTX runs on later GPUs too, unless a letter follows the number, as in "sm_90a".
    char *suffix = nullptr;
    long needed = std::strtol(program->architecture + std::strlen("sm_"), &suffix, 10);
    if (*suffix ? capability == needed : capability >= needed)
      return "";
    return "is " + architecture + ", and the model was compiled for " + program->architecture +
           "; compile it with an older --gpu-arch or with --target vulkan, or use another device";
  }

  void open() override {
    if (!context)
      check(cu().retainPrimaryContext(&context, handle), "open the device");
  }

  bool holds(uint64_t address, size_t bytes) override {
    Current current(context);
    // Only the ends: a caller's tensor may span several mappings.
    auto isHere = [&](Address byte) {
      int owner = -1;
      return cu().getPointerAttribute(&owner, kPointerDevice, byte) == kSuccess && owner == ordinal;
    };
    return isHere(address) && isHere(address + bytes - 1);
  }

  std::unique_ptr<Kernel> build(const artifact::DeviceKernel &kernel) override {
    Current current(context);
    auto loaded = std::make_unique<LoadedKernel>(context, kernel.threads);
    std::array<char, 4096> log{};
    std::array options{kErrorLog, kErrorLogBytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes the size in place of a pointer.
    std::array<void *, 2> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
    std::string action = "build the kernel " + std::string(kernel.entry);
    Module module = nullptr;
    check(cu().loadModule(&module, kernel.code.data, options.size(), options.data(), values.data()),
          action.c_str(), log.data());
    loaded->module = module;
    check(cu().getFunction(&loaded->function, module, kernel.entry), action.c_str());
    return loaded;
  }

  std::unique_ptr<Commands> record(size_t marks) override { return beginGraph(context, marks); }

private:
  std::unique_ptr<Memory> tryAllocate(size_t bytes, Place place) override {
    Current current(context);
    auto memory = std::make_unique<Allocation>(context);
    Address address = 0;
    void *host = nullptr;
    Result result = place == Place::Host ? cu().allocatePinned(&host, bytes, kMappedToDevice)
                                         : cu().allocate(&address, bytes);
    if (result == kOutOfMemory)
      return nullptr;
    check(result, "allocate memory");
    memory->host = static_cast<char *>(host);
    if (host)
      check(cu().getPinnedAddress(&address, host, 0), "map pinned memory");
    memory->address = address;
    return memory;
  }

  int ordinal, handle = 0, capability = 0;
  std::array<char, 256> name{};
  std::string architecture;
  Context context = nullptr;
};

} // namespace
} // namespace cuda

std::vector<std::unique_ptr<Device>> findCudaDevices() {
  int count = 0;
  cuda::check(cuda::cu().countDevices(&count), "list its devices");
  if (count == 0)
    throw Failure(OPWEAVE_NO_DEVICE,
                  "NVIDIA's driver has no device; check that nvidia-smi lists one");
  std::vector<std::unique_ptr<Device>> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal)
    devices.push_back(std::make_unique<cuda::CudaDevice>(ordinal));
  return devices;
}

} // namespace opweave::runtime
