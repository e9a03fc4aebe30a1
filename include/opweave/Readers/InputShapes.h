#pragma once

#include "opweave/Support/Dim.h"

namespace opweave {

/// Sizes that the user fixes at compile time.
struct FixedSizes {
  /// By input name.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// By the name that the model gives a size.
  SymbolValues dims;
};

/// An input as a model file declares it.
struct DeclaredInput {
  struct Size {
    /// Negative if the size is open.
    int64_t value;
    /// Open sizes of one name are equal.
    std::string name;
  };
  std::string name;
  /// Empty if not even the rank is declared.
  std::optional<std::vector<Size>> sizes;
};

/// The shape of each input, with a symbol for each size that is still open.
std::vector<Shape> resolveInputShapes(std::vector<DeclaredInput> inputs, const FixedSizes &fixed);

} // namespace opweave
