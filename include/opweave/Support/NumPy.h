#pragma once

#include "opweave/Support/HostTensor.h"

namespace opweave {

/// Accepts either byte order, and Fortran order. An encoded type is written as raw bytes, of which
/// two are read as bfloat16, and one as uint8.
HostTensor readNpy(const std::string &path);
void writeNpy(const std::string &path, const HostTensor &tensor);
std::vector<NamedTensor> readNpz(const std::string &path);
void writeNpz(const std::string &path, std::span<const NamedTensor> arrays);

} // namespace opweave
