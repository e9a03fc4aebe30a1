#pragma once

#include "opweave/Support/HostTensor.h"

#include "llvm/ADT/StringRef.h"

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace opweave {

/// Throws, saying what the file is instead, if it is not an ONNX model.
::onnx::ModelProto parseOnnxFile(llvm::StringRef bytes);

/// Throws for a type that Opweave does not have.
ElementType onnxElementType(int64_t code);

/// Takes the elements out of `proto`. External data must lie in the folder of the file `model`, and
/// is mapped.
HostTensor takeOnnxTensor(::onnx::TensorProto &proto, const std::filesystem::path &model);

} // namespace opweave
