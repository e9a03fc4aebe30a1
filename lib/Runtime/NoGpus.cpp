// Takes the place of the folders Vulkan and Cuda in a runtime for CPUs alone.
#include "Device.h"
#include "Failure.h"

namespace opweave::runtime {

std::vector<std::unique_ptr<Device>> findVulkanDevices() {
  throw Failure(OPWEAVE_NO_DEVICE, "this runtime was built for CPUs alone; build it with "
                                   "-DOPWEAVE_RUNTIME_GPUS=ON");
}

std::vector<std::unique_ptr<Device>> findCudaDevices() { return findVulkanDevices(); }

} // namespace opweave::runtime
