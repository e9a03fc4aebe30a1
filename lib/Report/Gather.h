#pragma once

#include "opweave/Report/Facts.h"
#include "opweave/Support/ElementType.h"

namespace opweave::facts {

inline Port describePort(const std::string &name, ElementType type, const Shape &shape,
                         const SymbolValues &sizes) {
  Port port{name, std::string(type.name), {}, evaluate(shape, sizes)};
  for (const Dim &size : shape)
    port.sizeNames.push_back(size.str());
  return port;
}

} // namespace opweave::facts
