#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

namespace opweave::runtime::vulkan {

// clang-format off
#define OPWEAVE_VULKAN_FUNCTIONS(F)                                                                \
  F(AllocateCommandBuffers) F(AllocateMemory) F(BeginCommandBuffer) F(BindBufferMemory)            \
  F(CmdBindPipeline) F(CmdCopyBuffer) F(CmdDispatch) F(CmdPipelineBarrier) F(CmdPushConstants)     \
  F(CmdResetQueryPool) F(CmdWriteTimestamp) F(CreateBuffer) F(CreateCommandPool)                   \
  F(CreateComputePipelines) F(CreateDevice) F(CreateFence) F(CreatePipelineLayout)                 \
  F(CreateQueryPool) F(CreateShaderModule) F(DestroyBuffer) F(DestroyCommandPool) F(DestroyFence)  \
  F(DestroyPipeline) F(DestroyQueryPool) F(DestroyShaderModule) F(EndCommandBuffer)                \
  F(EnumeratePhysicalDevices) F(FreeMemory) F(GetBufferDeviceAddress)                              \
  F(GetBufferMemoryRequirements) F(GetDeviceQueue) F(GetPhysicalDeviceFeatures2)                   \
  F(GetPhysicalDeviceMemoryProperties) F(GetPhysicalDeviceProperties)                              \
  F(GetPhysicalDeviceProperties2) F(GetPhysicalDeviceQueueFamilyProperties)                        \
  F(GetQueryPoolResults) F(MapMemory) F(QueueSubmit) F(ResetFences) F(WaitForFences)
// clang-format on

/// The Vulkan loader's functions, and the process's one instance.
struct Loader {
  Loader();

  VkInstance instance = VK_NULL_HANDLE;
#define OPWEAVE_DECLARE(name) PFN_vk##name name = nullptr;
  OPWEAVE_VULKAN_FUNCTIONS(OPWEAVE_DECLARE)
#undef OPWEAVE_DECLARE
};

/// Throws if there is no loader or no driver.
const Loader &vk();

bool isOutOfMemory(VkResult result);
/// `action` completes "Vulkan cannot".
void check(VkResult result, const char *action);
[[noreturn]] void reportNoDriver();

} // namespace opweave::runtime::vulkan
