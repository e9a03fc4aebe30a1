#pragma once

#include "Translation.h"
#include "opweave/Dialect/Front.h"

namespace opweave::tflite {

/// The attributes that `op` defines, from the translation and from the quantization of its tensors.
/// An absent operand, and a result that is no tensor of the file, is null.
mlir::DictionaryAttr attributesFor(mlir::Builder &builder, const front::Operator &op,
                                   const Translation &translation,
                                   std::span<const schema::Tensor *const> operands,
                                   std::span<const schema::Tensor *const> results);

} // namespace opweave::tflite
