#pragma once

#include "Operation.h"

namespace opweave::tflite {

/// The front op that stands for an operator of the file.
struct Translation {
  /// Such as "armnn.Softmax". With no dialect, it is a custom operator for the user to define.
  std::string op;
  /// Those that the op does not define are dropped.
  Fields attributes;
  /// The input that gives each operand, where that is not the one at the same position.
  std::optional<std::vector<size_t>> operands;
  /// The result that is the first output.
  size_t firstOutput = 0;
  /// For each input that is a variable, the result that is its next value.
  std::map<size_t, size_t> updates;
  /// Whether the variables last from one run to the next.
  bool keepsState = false;
  /// An `ActivationDescriptor`, or empty.
  Fields activation;
};

Translation translate(const Operation &operation);

} // namespace opweave::tflite
