#include "Devices.h"

#include "Failure.h"
#include "Files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>

namespace opweave::runtime {
namespace {

/// The best first.
constexpr std::array<std::string_view, 4> kKinds{"discrete", "integrated", "virtual", "software"};

/// The devices of one API.
struct Driver {
  Driver(artifact::Api api, std::vector<std::unique_ptr<Device>> (*find)()) {
    try {
      devices = find();
    } catch (const Failure &failure) {
      problem = failure.what();
    }
    for (const std::unique_ptr<Device> &device : devices) {
      device->description.id =
          ids.emplace_back(targetOf(api) + (":" + std::to_string(ids.size()))).c_str();
      descriptions.push_back(device->description);
    }
  }

  std::vector<std::unique_ptr<Device>> devices;
  std::deque<std::string> ids;
  std::vector<opweave_device> descriptions;
  std::string problem;
  std::mutex opening;
};

/// Never destroyed: at exit, the driver's own state may be gone first.
template <artifact::Api kApi, auto kFind>
Driver &driver() {
  static auto &instance = *new Driver(kApi, kFind);
  return instance;
}

Driver &driverOf(std::string_view target) {
  using enum artifact::Api;
  if (target != targetOf(Vulkan) && target != targetOf(Cuda))
    refuseArgument("'" + std::string(target) + "' is not a GPU target; use vulkan or cuda");
  Driver &found = target == targetOf(Vulkan) ? driver<Vulkan, findVulkanDevices>()
                                             : driver<Cuda, findCudaDevices>();
  if (found.devices.empty())
    throw Failure(OPWEAVE_NO_DEVICE, found.problem);
  return found;
}

std::string cpuName() {
  File file("/proc/cpuinfo");
  for (std::string line; file.readLine(line);)
    if (size_t colon = line.find(": "); line.starts_with("model name") && colon != line.npos)
      return line.substr(colon + 2);
  return "CPU";
}

const opweave_device &cpu() {
#ifdef __x86_64__
  const char *architecture = "x86-64";
#else
  const char *architecture = "aarch64";
#endif
  static const std::string &name = *new std::string(cpuName());
  static const opweave_device device{kCpuTarget, name.c_str(), kCpuTarget, architecture,
                                     sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return device;
}

} // namespace

const char *targetOf(artifact::Api api) { return api == artifact::Api::Vulkan ? "vulkan" : "cuda"; }

std::string targetOf(std::string_view device) {
  std::string target(device.substr(0, device.find(':')));
  if (device != kCpuTarget && target != targetOf(artifact::Api::Vulkan) &&
      target != targetOf(artifact::Api::Cuda))
    refuseArgument("there is no device '" + std::string(device) +
                   "'; `opweave devices` lists their ids");
  return target;
}

std::span<const opweave_device> describeDevices(std::string_view target) {
  if (target == kCpuTarget)
    return {&cpu(), 1};
  return driverOf(target).descriptions;
}

Device &openGpu(std::string_view name, const artifact::DeviceProgram *program) {
  std::string target = targetOf(name), objections, ids;
  Driver &driver = driverOf(target);
  auto rank = [](const Device *device) {
    return std::ranges::find(kKinds, device->description.kind);
  };
  auto isSoftware = [&](const auto &device) { return *rank(device.get()) == kKinds.back(); };
  // Falling back from a real GPU to the CPU would hide what is wrong with it.
  bool skipsSoftware = !std::ranges::all_of(driver.devices, isSoftware);
  Device *best = nullptr;
  for (const std::unique_ptr<Device> &device : driver.devices) {
    ids.append(ids.empty() ? "" : ", ").append(device->label());
    if (name == target ? skipsSoftware && isSoftware(device) : name != device->description.id)
      continue;
    if (std::string objection = device->objection(program); !objection.empty())
      objections.append(objections.empty() ? "" : "\n").append(device->label() + " " + objection);
    else if (!best || rank(device.get()) < rank(best))
      best = device.get();
  }
  if (!best)
    throw Failure(OPWEAVE_NO_DEVICE,
                  objections.empty()
                      ? "there is no device '" + std::string(name) + "'; choose from " + ids
                      : objections);
  std::lock_guard lock(driver.opening);
  best->open();
  return *best;
}

} // namespace opweave::runtime
