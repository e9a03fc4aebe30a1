#pragma once

#include "opweave/Report/Facts.h"
#include "opweave/Runtime/Steps.h"
#include "opweave/Support/ElementType.h"

namespace opweave::facts {

inline Port describePort(const std::string &name, ElementType type, const Shape &shape,
                         const SymbolValues &sizes) {
  Port port{name, std::string(type.name), {}, {}};
  for (const Dim &size : shape) {
    port.sizeNames.push_back(size.str());
    port.shape.push_back(evaluate(size.substitute([](const Dim::Atom &leaf) {
      return leaf.text.starts_with('_') ? std::optional<Dim>(artifact::kNominalMeasured)
                                        : std::nullopt;
    }),
                                  sizes));
  }
  return port;
}

} // namespace opweave::facts
