#pragma once

#include "Loader.h"
#include "opweave/Runtime/DeviceProgram.h"

#include <optional>
#include <string>

namespace opweave::runtime::vulkan {

/// The chain of feature structs, all off at first.
struct Features {
  explicit Features(uint32_t apiVersion);
  Features(const Features &) = delete;
  Features &operator=(const Features &) = delete;

  VkPhysicalDeviceFeatures2 v10{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
};

/// What a physical device can do.
struct Abilities {
  explicit Abilities(VkPhysicalDevice physical);

  /// As `Device::objection`.
  std::string objection(const artifact::DeviceProgram *program) const;

  VkPhysicalDeviceProperties v10;
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceMemoryProperties memory;
  /// Those that it has, and that a kernel may need. Others, such as robust access, cost time.
  Features features;
  std::optional<uint32_t> computeFamily;
  uint32_t timestampBits = 0;
};

} // namespace opweave::runtime::vulkan
