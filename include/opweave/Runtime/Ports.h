#pragma once

#include "opweave/Support/ElementType.h"
#include "opweave/runtime.h"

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

[[noreturn]] inline void refuseInput(const opweave_port &port, const opweave_tensor &input,
                                     const std::string &symbolValues = "") {
  throw std::invalid_argument("input '" + std::string(port.name) + "' is " + describe(input) +
                              ", and the model expects " + describe(port) +
                              (symbolValues.empty() ? "" : " with " + symbolValues));
}

/// Finds the `values` of `symbols`, and refuses an input that does not fit its port. A size that is
/// an expression of symbols is left for the caller to check.
inline void bindSymbols(std::span<const opweave_port> ports, std::span<const opweave_tensor> inputs,
                        std::span<const char *const> symbols, std::span<int64_t> values) {
  std::ranges::fill(values, -1);
  for (size_t i = 0; i < ports.size(); ++i) {
    const opweave_port &port = ports[i];
    if (inputs[i].type != port.type || inputs[i].rank != port.rank)
      refuseInput(port, inputs[i]);
    for (size_t axis = 0; axis < port.rank; ++axis) {
      int64_t size = inputs[i].shape[axis];
      if (size < 0 || (port.shape[axis] >= 0 && size != port.shape[axis]))
        refuseInput(port, inputs[i]);
      auto symbol =
          std::find(symbols.begin(), symbols.end(), std::string_view(port.size_names[axis]));
      if (symbol == symbols.end())
        continue;
      int64_t &bound = values[symbol - symbols.begin()];
      if (bound >= 0 && bound != size)
        refuseInput(port, inputs[i], std::string(*symbol) + " = " + std::to_string(bound));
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
