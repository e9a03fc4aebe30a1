#pragma once

#include "../Device.h"
#include "Abilities.h"

#include <map>
#include <mutex>

namespace opweave::runtime::vulkan {

struct Pipeline final : Kernel {
  explicit Pipeline(VkDevice device) : device(device) {}
  ~Pipeline() override { vk().DestroyPipeline(device, handle, nullptr); }

  VkDevice device;
  VkPipeline handle = VK_NULL_HANDLE;
};

class VulkanDevice final : public Device {
public:
  /// Copies name a buffer, where the rest of the runtime has only addresses.
  struct Location {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceSize offset = 0;
  };

  explicit VulkanDevice(VkPhysicalDevice physical);

  std::string objection(const artifact::DeviceProgram *program) const override {
    return abilities.objection(program);
  }
  void open() override;
  bool holds(uint64_t address, size_t bytes) override { return locate(address, bytes).buffer; }
  std::unique_ptr<Kernel> build(const artifact::DeviceKernel &kernel) override;
  std::unique_ptr<Commands> record(size_t marks) override;

  /// It has no buffer unless one holds all the bytes.
  Location locate(uint64_t address, size_t bytes);
  void submit(VkCommandBuffer commands, VkFence fence);

  const Abilities abilities;
  VkDevice handle = VK_NULL_HANDLE;
  /// All kernels have the same: push constants only.
  VkPipelineLayout layout = VK_NULL_HANDLE;

private:
  struct Buffer;

  std::unique_ptr<Memory> tryAllocate(size_t bytes, Place place) override;

  VkPhysicalDevice physical;
  std::string architecture;
  VkQueue queue = VK_NULL_HANDLE;
  std::mutex queueMutex, buffersMutex;
  std::map<uint64_t, const Buffer *> buffers;
};

} // namespace opweave::runtime::vulkan
