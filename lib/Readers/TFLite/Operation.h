#pragma once

#include "File.h"

#include <map>
#include <variant>

namespace opweave::tflite {

/// The value of an option or of an attribute. An enum's is its name.
using Field =
    std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>>;
using Fields = std::map<std::string, Field, std::less<>>;

/// An operator of the file, whose indices of tensors have been checked.
class Operation {
public:
  static constexpr int64_t kAbsent = -1;

  Operation(const File &file, const schema::SubGraph &graph, const schema::Operator &stored);

  bool hasInput(size_t position) const {
    return position < inputs.size() && inputs[position] != kAbsent;
  }
  const schema::Tensor &input(size_t position) const;
  const schema::Tensor &output(size_t position = 0) const;
  const schema::Tensor &intermediate(size_t position) const;
  /// Whether any input or output is of `type`.
  bool has(schema::TensorType type) const;
  /// The elements of a constant input.
  std::vector<int64_t> integers(size_t position) const;

  /// A builtin's options, by the names of their fields.
  Fields builtinOptions() const;
  /// A custom operator's options, where those are a FlexBuffers map.
  Fields customOptions() const;
  /// The same where they are a C struct that starts with `count` ints.
  std::vector<int64_t> customInts(size_t count) const;

  /// Such as "CONV_2D", or a custom operator's own.
  std::string name;
  bool isCustom;
  std::vector<int64_t> inputs, outputs, intermediates;

private:
  const File &file;
  const schema::SubGraph &graph;
  const schema::Operator &stored;
};

/// Reads fields as LiteRT does: a missing one is zero, and numbers convert.
int64_t integerOf(const Fields &fields, std::string_view name, int64_t otherwise = 0);
double realOf(const Fields &fields, std::string_view name);
std::string textOf(const Fields &fields, std::string_view name);
inline bool flagOf(const Fields &fields, std::string_view name) {
  return integerOf(fields, name) != 0;
}

} // namespace opweave::tflite
