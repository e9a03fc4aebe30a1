#include "Abilities.h"

#include <algorithm>
#include <vector>

namespace opweave::runtime::vulkan {
namespace {

// clang-format off
#define OPWEAVE_FEATURES(F)                                                                        \
  F(v10.features, shaderFloat64) F(v10.features, shaderInt64) F(v10.features, shaderInt16)         \
  F(v11, storageBuffer16BitAccess) F(v11, variablePointers) F(v11, variablePointersStorageBuffer)  \
  F(v12, bufferDeviceAddress) F(v12, scalarBlockLayout) F(v12, shaderBufferInt64Atomics)           \
  F(v12, shaderFloat16) F(v12, shaderInt8) F(v12, shaderSubgroupExtendedTypes)                     \
  F(v12, storageBuffer8BitAccess) F(v13, computeFullSubgroups) F(v13, maintenance4)
// clang-format on

bool has(const Features &features, std::string_view name) {
#define OPWEAVE_TEST(group, member)                                                                \
  if (name == #member)                                                                             \
    return features.group.member;
  OPWEAVE_FEATURES(OPWEAVE_TEST)
#undef OPWEAVE_TEST
  return false;
}

VkPhysicalDeviceProperties propertiesOf(VkPhysicalDevice physical) {
  VkPhysicalDeviceProperties properties;
  vk().GetPhysicalDeviceProperties(physical, &properties);
  return properties;
}

} // namespace

Features::Features(uint32_t apiVersion) {
  v10.pNext = &v11;
  v11.pNext = &v12;
  v12.pNext = apiVersion >= VK_API_VERSION_1_3 ? &v13 : nullptr;
}

Abilities::Abilities(VkPhysicalDevice physical)
    : v10(propertiesOf(physical)), features(v10.apiVersion) {
  vk().GetPhysicalDeviceMemoryProperties(physical, &memory);
  if (v10.apiVersion < VK_API_VERSION_1_2)
    return;
  VkPhysicalDeviceProperties2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
  v11.pNext = &v12;
  v12.pNext = v10.apiVersion >= VK_API_VERSION_1_3 ? &v13 : nullptr;
  vk().GetPhysicalDeviceProperties2(physical, &chain);

  Features all(v10.apiVersion);
  vk().GetPhysicalDeviceFeatures2(physical, &all.v10);
#define OPWEAVE_KEEP(group, member) features.group.member = all.group.member;
  OPWEAVE_FEATURES(OPWEAVE_KEEP)
#undef OPWEAVE_KEEP

  uint32_t count = 0;
  vk().GetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vk().GetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
  for (uint32_t i = 0; i < count && !computeFamily; ++i)
    if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
      computeFamily = i;
      timestampBits = families[i].timestampValidBits;
    }
}

std::string Abilities::objection(const artifact::DeviceProgram *program) const {
  const char *remedy = "; update its driver, or use another device";
  if (v10.apiVersion < VK_API_VERSION_1_2)
    return std::string("lacks Vulkan 1.2") + remedy;
  std::string missing;
  auto need = [&](bool isThere, const std::string &what) {
    if (!isThere)
      missing.append(missing.empty() ? "" : ", ").append(what);
  };
  need(computeFamily.has_value(), "a compute queue");
  for (const char *feature : {"bufferDeviceAddress", "shaderInt64"})
    need(has(features, feature), feature);
  need((v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
           (v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT),
       "subgroup shuffles");
  need(v12.shaderSignedZeroInfNanPreserveFloat32, "NaN and Inf in float32");
  if (program) {
    for (std::string feature : program->features.entries()) {
      need(has(features, feature), feature);
      if (feature == "shaderFloat64")
        need(v12.shaderSignedZeroInfNanPreserveFloat64, "NaN and Inf in float64");
    }
    need(v11.subgroupSize >= program->subgroupSize,
         "subgroups of " + std::to_string(program->subgroupSize) + " threads");
    int64_t threads = 0, sharedBytes = 0;
    for (const artifact::DeviceKernel &kernel : program->kernels.entries()) {
      threads = std::max(threads, kernel.threads);
      sharedBytes = std::max(sharedBytes, kernel.sharedBytes);
    }
    need(threads <= std::min(v10.limits.maxComputeWorkGroupInvocations,
                             v10.limits.maxComputeWorkGroupSize[0]),
         "workgroups of " + std::to_string(threads) + " threads");
    need(sharedBytes <= v10.limits.maxComputeSharedMemorySize,
         std::to_string(sharedBytes) + " bytes of shared memory");
  }
  return missing.empty() ? "" : "lacks " + missing + remedy;
}

} // namespace opweave::runtime::vulkan
