// A Vulkan device's memory and pipelines.
#include "VulkanDevice.h"

#include "../Failure.h"

#include <algorithm>
#include <cstdlib>

namespace opweave::runtime {
namespace vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
/// The host reads uncached memory, such as a discrete GPU's, far more slowly than a copy does.
constexpr VkMemoryPropertyFlags kReadable = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

const char *kindOf(VkPhysicalDeviceType type) {
  switch (type) {
  case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
    return "discrete";
  case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    return "integrated";
  case VK_PHYSICAL_DEVICE_TYPE_CPU:
    return "software";
  default:
    return "virtual";
  }
}

/// Of the `allowed` types, the first with all the flags of the first choice that any has.
uint32_t chooseType(const VkPhysicalDeviceMemoryProperties &memory, uint32_t allowed,
                    std::initializer_list<VkMemoryPropertyFlags> choices) {
  for (VkMemoryPropertyFlags flags : choices)
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i)
      if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & flags) == flags)
        return i;
  throw Failure(OPWEAVE_DEVICE_FAILED, "Vulkan has no memory for buffers; use another device");
}

/// Makes any device work as a discrete one does.
bool isStagingForced() {
  const char *value = std::getenv("OPWEAVE_VULKAN_STAGING");
  return value && std::string_view(value) == "1";
}

} // namespace

struct VulkanDevice::Buffer final : Memory {
  Buffer(VulkanDevice &device, size_t bytes) : device(device), bytes(bytes) {}
  ~Buffer() override {
    std::lock_guard lock(device.buffersMutex);
    device.buffers.erase(address);
    vk().DestroyBuffer(device.handle, handle, nullptr);
    vk().FreeMemory(device.handle, memory, nullptr);
  }

  VulkanDevice &device;
  size_t bytes;
  VkBuffer handle = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
};

VulkanDevice::VulkanDevice(VkPhysicalDevice physical)
    : abilities(physical), physical(physical),
      architecture("Vulkan " + std::to_string(VK_API_VERSION_MAJOR(abilities.v10.apiVersion)) +
                   "." + std::to_string(VK_API_VERSION_MINOR(abilities.v10.apiVersion))) {
  VkDeviceSize bytes = 0;
  for (VkMemoryHeap heap :
       std::span(abilities.memory.memoryHeaps, abilities.memory.memoryHeapCount))
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
      bytes = std::max(bytes, heap.size);
  description = {nullptr, abilities.v10.deviceName, kindOf(abilities.v10.deviceType),
                 architecture.c_str(), static_cast<int64_t>(bytes)};
  // Only Vulkan 1.3 gives a buffer's limit.
  for (VkDeviceSize limit : {abilities.v11.maxMemoryAllocationSize, abilities.v13.maxBufferSize})
    if (limit != 0)
      maxAllocation = std::min<size_t>(maxAllocation, limit & -artifact::kDeviceAlignment);
}

void VulkanDevice::open() {
  if (!queue) {
    float priority = 1;
    VkDeviceQueueCreateInfo queueInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = *abilities.computeFamily,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
    VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                            .pNext = &abilities.features.v10,
                            .queueCreateInfoCount = 1,
                            .pQueueCreateInfos = &queueInfo};
    check(vk().CreateDevice(physical, &info, nullptr, &handle), "open the device");
    vk().GetDeviceQueue(handle, *abilities.computeFamily, 0, &queue);
  }
  if (!layout) {
    VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                              artifact::maxDirectWords(artifact::Api::Vulkan) * sizeof(uint64_t)};
    VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                    .pushConstantRangeCount = 1,
                                    .pPushConstantRanges = &range};
    check(vk().CreatePipelineLayout(handle, &info, nullptr, &layout), "make a pipeline layout");
  }
}

std::unique_ptr<Memory> VulkanDevice::tryAllocate(size_t bytes, Place place) {
  auto buffer = std::make_unique<Buffer>(*this, bytes);
  VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  check(vk().CreateBuffer(handle, &info, nullptr, &buffer->handle), "make a buffer");
  VkMemoryRequirements needs;
  vk().GetBufferMemoryRequirements(handle, buffer->handle, &needs);
  const VkPhysicalDeviceMemoryProperties &memory = abilities.memory;
  uint32_t type = place == Place::Host
                      ? chooseType(memory, needs.memoryTypeBits, {kReadable, kMappable})
                      : chooseType(memory, needs.memoryTypeBits, {kLocal | kReadable, kLocal});
  if (needs.size > memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size)
    return nullptr;

  VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                  .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
  VkDeviceMemory allocated = VK_NULL_HANDLE;
  VkResult result = vk().AllocateMemory(handle, &allocation, nullptr, &allocated);
  if (isOutOfMemory(result))
    return nullptr;
  check(result, "allocate memory");
  buffer->memory = allocated;
  check(vk().BindBufferMemory(handle, buffer->handle, allocated, 0), "bind memory");
  if (place == Place::Host ||
      ((memory.memoryTypes[type].propertyFlags & kReadable) == kReadable && !isStagingForced())) {
    void *mapped = nullptr;
    check(vk().MapMemory(handle, allocated, 0, VK_WHOLE_SIZE, 0, &mapped), "map memory");
    buffer->host = static_cast<char *>(mapped);
  }
  VkBufferDeviceAddressInfo query{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                  buffer->handle};
  buffer->address = vk().GetBufferDeviceAddress(handle, &query);
  std::lock_guard lock(buffersMutex);
  buffers[buffer->address] = buffer.get();
  return buffer;
}

VulkanDevice::Location VulkanDevice::locate(uint64_t address, size_t bytes) {
  std::lock_guard lock(buffersMutex);
  auto after = buffers.upper_bound(address);
  if (after == buffers.begin())
    return {};
  const Buffer &buffer = *std::prev(after)->second;
  uint64_t offset = address - buffer.address;
  if (offset > buffer.bytes || bytes > buffer.bytes - offset)
    return {};
  return {buffer.handle, offset};
}

std::unique_ptr<Kernel> VulkanDevice::build(const artifact::DeviceKernel &kernel) {
  auto pipeline = std::make_unique<Pipeline>(handle);
  VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                .codeSize = kernel.code.size,
                                .pCode = reinterpret_cast<const uint32_t *>(kernel.code.data)};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = kernel.entry},
      .layout = layout};
  // Otherwise a driver may leave lanes of a subgroup idle, and shuffles would read them.
  if (abilities.features.v13.computeFullSubgroups &&
      kernel.threads % abilities.v11.subgroupSize == 0)
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  check(vk().CreateShaderModule(handle, &code, nullptr, &info.stage.module), "read a kernel");
  VkResult result =
      vk().CreateComputePipelines(handle, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline->handle);
  vk().DestroyShaderModule(handle, info.stage.module, nullptr);
  check(result, ("build the kernel " + std::string(kernel.entry)).c_str());
  return pipeline;
}

void VulkanDevice::submit(VkCommandBuffer commands, VkFence fence) {
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                    .commandBufferCount = 1,
                    .pCommandBuffers = &commands};
  std::lock_guard lock(queueMutex);
  check(vk().QueueSubmit(queue, 1, &info, fence), "submit a run");
}

} // namespace vulkan

std::vector<std::unique_ptr<Device>> findVulkanDevices() {
  using namespace vulkan;
  uint32_t count = 0;
  // The loader fails if none of the installed drivers finds its hardware.
  if (vk().EnumeratePhysicalDevices(vk().instance, &count, nullptr) != VK_SUCCESS || count == 0)
    reportNoDriver();
  std::vector<VkPhysicalDevice> found(count);
  check(vk().EnumeratePhysicalDevices(vk().instance, &count, found.data()), "list its devices");
  std::vector<std::unique_ptr<Device>> devices;
  for (VkPhysicalDevice physical : std::span(found).first(count))
    devices.push_back(std::make_unique<VulkanDevice>(physical));
  return devices;
}

} // namespace opweave::runtime
