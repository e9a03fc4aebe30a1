#pragma once

#include "opweave/Support/ElementType.h"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>

/// Checks inputs against ports. Header-only: the runtime and the interpreter give one verdict.
namespace opweave {

/// Such as "float32[batch, 3]".
template <typename SizeText>
std::string describeShape(opweave_type type, size_t rank, SizeText &&sizeText) {
  std::optional<ElementType> element = findElementType(type);
  std::string text = std::string(element ? element->name : "an unknown type ") + "[";
  for (size_t axis = 0; axis < rank; ++axis)
    text.append(axis > 0 ? ", " : "").append(sizeText(axis));
  return text + "]";
}

inline std::string describe(const opweave_port &port) {
  return describeShape(port.type, port.rank, [&](size_t axis) { return port.size_names[axis]; });
}

inline std::string describe(const opweave_tensor &tensor) {
  return describeShape(tensor.type, tensor.rank,
                       [&](size_t axis) { return std::to_string(tensor.shape[axis]); });
}

/// Finds the `values` of `symbols`. Throws `std::invalid_argument` if an input does not fit its
/// port.
inline void bindSymbols(std::span<const opweave_port> ports, std::span<const opweave_tensor> inputs,
                        std::span<const char *const> symbols, std::span<int64_t> values) {
  std::ranges::fill(values, -1);
  for (size_t i = 0; i < ports.size(); ++i) {
    const opweave_port &port = ports[i];
    auto refuse = [&](const std::string &detail) {
      throw std::invalid_argument("input '" + std::string(port.name) + "' is " +
                                  describe(inputs[i]) + ", and the model expects " +
                                  describe(port) + detail);
    };
    if (inputs[i].type != port.type || inputs[i].rank != port.rank)
      refuse("");
    for (size_t axis = 0; axis < port.rank; ++axis) {
      int64_t size = inputs[i].shape[axis];
      if (size < 0 || (port.shape[axis] >= 0 && size != port.shape[axis]))
        refuse("");
      if (port.shape[axis] >= 0)
        continue;
      std::string_view name = port.size_names[axis];
      int64_t &bound = values[std::find(symbols.begin(), symbols.end(), name) - symbols.begin()];
      if (bound >= 0 && bound != size)
        refuse(" with " + std::string(name) + " = " + std::to_string(bound));
      bound = size;
    }
  }
}

inline std::string describeSymbols(std::span<const char *const> symbols,
                                   std::span<const int64_t> values) {
  std::string text;
  for (size_t i = 0; i < symbols.size(); ++i)
    text.append(i > 0 ? ", " : "").append(symbols[i]).append(" = " + std::to_string(values[i]));
  return text;
}

} // namespace opweave
