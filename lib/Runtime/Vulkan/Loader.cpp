#include "Loader.h"

#include "../Failure.h"

#include <dlfcn.h>

namespace opweave::runtime::vulkan {

Loader::Loader() {
  void *library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      library ? dlsym(library, "vkGetInstanceProcAddr") : nullptr);
  if (!find)
    throw Failure(OPWEAVE_NO_DEVICE, std::string("cannot open the Vulkan loader (") + dlerror() +
                                         "); install it (libvulkan1) and the GPU's driver");
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .pEngineName = "Opweave",
                                .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  VkResult result = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(
      &info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    reportNoDriver();
  check(result, "start");
#define OPWEAVE_FIND(name)                                                                         \
  (name) = reinterpret_cast<PFN_vk##name>(find(instance, "vk" #name));                             \
  if (!(name))                                                                                     \
    throw Failure(OPWEAVE_NO_DEVICE, "the Vulkan loader lacks vk" #name "; install 1.2 or later");
  OPWEAVE_VULKAN_FUNCTIONS(OPWEAVE_FIND)
#undef OPWEAVE_FIND
}

const Loader &vk() {
  static const Loader loader;
  return loader;
}

bool isOutOfMemory(VkResult result) {
  return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

void check(VkResult result, const char *action) {
  if (result == VK_SUCCESS)
    return;
  std::string what = std::string("Vulkan cannot ") + action;
  if (isOutOfMemory(result))
    throw Failure(OPWEAVE_OUT_OF_MEMORY, what + ": out of memory; free some");
  if (result == VK_ERROR_DEVICE_LOST)
    throw Failure(OPWEAVE_DEVICE_FAILED,
                  what +
                      ": the device was lost, as when a run outlasts the system's limit; restart "
                      "the process, and use smaller inputs");
  throw Failure(OPWEAVE_DEVICE_FAILED, what + ": VkResult " + std::to_string(result) +
                                           "; update the driver, or use another device");
}

void reportNoDriver() {
  throw Failure(OPWEAVE_NO_DEVICE, "no Vulkan driver has a device; install the GPU's driver, or "
                                   "mesa-vulkan-drivers for one in software");
}

} // namespace opweave::runtime::vulkan
