#pragma once

#include <onnx/onnx_pb.h>

namespace opweave {

/// Replaces each call of one of the model's own functions with that function's nodes. Their names
/// start with the call's.
void inlineOnnxFunctions(::onnx::ModelProto &model);

} // namespace opweave
