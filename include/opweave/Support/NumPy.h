#pragma once

#include "opweave/Support/HostTensor.h"

namespace opweave {

/// Accepts either byte order, and Fortran order.
HostTensor readNpy(const std::string &path);
void writeNpy(const std::string &path, const HostTensor &tensor);
std::vector<NamedTensor> readNpz(const std::string &path);
void writeNpz(const std::string &path, std::span<const NamedTensor> arrays);

} // namespace opweave
