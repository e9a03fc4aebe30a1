#pragma once

#include "opweave/Dialect/JsonNodes.h"

#include <onnx/onnx_pb.h>

namespace opweave {

/// A node with no name takes that of its first output.
front::Edges edgesOf(const ::onnx::NodeProto &node);

/// The names that the graphs in `node` read from outside.
std::vector<std::string> capturesOf(const ::onnx::NodeProto &node);

} // namespace opweave
