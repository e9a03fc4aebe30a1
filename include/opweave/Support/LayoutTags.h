#pragma once

#include "opweave/Support/ElementType.h"
#include "opweave/Support/Layout.h"

namespace opweave {

/// A memory format as users name it: MKL-DNN's `nChw16c`, oneDNN's `aBcd16b`, or DirectML's strides
/// as `strides:12x1x4`.
struct LayoutTag {
  /// The `mkldnn_` prefix is optional.
  static LayoutTag parse(std::string_view text);
  /// What `parse` reads, without the prefix.
  std::string str() const;

  bool isStrided() const { return !strides.empty(); }
  int64_t rank() const { return isStrided() ? std::ssize(strides) : std::ssize(axes); }
  bool operator==(const LayoutTag &) const = default;

  Layout layout;
  /// A letter for each axis, in the tensor's own order, such as "nchw".
  std::string axes;
  /// `_s8s8`: an int32 for each group and output channel follows the weights.
  bool hasCompensation = false;
  /// In elements. They take the place of all the above.
  std::vector<int64_t> strides;
};

/// Refuses the tags that say more than a `Layout` can: strides and `_s8s8`.
Layout parseLayoutTag(std::string_view text);

enum class Rounding : uint8_t { Nearest, Down };

/// How a model's input or output is stored.
struct StorageFormat {
  /// Reads `TAG[:TYPE[:nearest|down]]`.
  static StorageFormat parse(std::string_view text);

  LayoutTag tag;
  /// Empty for the tensor's own.
  std::optional<ElementType> element;
  Rounding rounding = Rounding::Nearest;
};

} // namespace opweave
