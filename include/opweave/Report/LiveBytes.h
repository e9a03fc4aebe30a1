#pragma once

#include "opweave/Report/Facts.h"

namespace opweave::facts {

/// For each kernel, how many addresses of the workspace belong to a live tensor.
std::vector<int64_t> countLiveBytes(const std::vector<Tensor> &tensors, int64_t kernelCount);

} // namespace opweave::facts
