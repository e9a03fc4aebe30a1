#pragma once

#include "opweave/Support/HostTensor.h"

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace opweave {

/// Throws, saying what the file is instead, if it is not an ONNX model.
::onnx::ModelProto parseOnnxFile(const std::string &path);

/// Throws for a type that Opweave does not have.
ElementType onnxElementType(int64_t code);

/// Takes the elements out of `proto`. External data must lie in `folder`, and is mapped.
HostTensor takeOnnxTensor(::onnx::TensorProto &proto, const std::filesystem::path &folder);

/// The positions of the nodes, each after those that it reads, and otherwise in file order.
std::vector<int> sortOnnxNodes(const ::onnx::GraphProto &graph);

/// The node's name, or that of its first output.
std::string onnxNodeName(const ::onnx::NodeProto &node);

} // namespace opweave
