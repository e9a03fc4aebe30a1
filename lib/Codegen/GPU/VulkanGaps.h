#pragma once

#include "opweave/Codegen/KernelBuilder.h"

namespace opweave::gpu {

/// Writes out the operations within `root` that Vulkan lacks, or whose results it leaves open.
void fillVulkanGaps(codegen::KernelBuilder &b, mlir::Operation *root);

} // namespace opweave::gpu
