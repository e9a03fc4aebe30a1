#include "OnnxEdges.h"

#include "llvm/ADT/StringSet.h"

namespace opweave {

namespace proto = ::onnx;

front::Edges edgesOf(const proto::NodeProto &node) {
  return {node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
          {node.input().begin(), node.input().end()},
          {node.output().begin(), node.output().end()}};
}

std::vector<std::string> capturesOf(const proto::NodeProto &node) {
  std::vector<std::string> captures;
  for (const proto::AttributeProto &attribute : node.attribute()) {
    const proto::GraphProto &graph = attribute.g();
    llvm::StringSet<> own;
    std::vector<std::string> read;
    for (const proto::ValueInfoProto &input : graph.input())
      own.insert(input.name());
    for (const proto::TensorProto &initializer : graph.initializer())
      own.insert(initializer.name());
    for (const proto::NodeProto &inner : graph.node()) {
      own.insert_range(inner.output());
      llvm::append_range(read, inner.input());
      llvm::append_range(read, capturesOf(inner));
    }
    for (const proto::ValueInfoProto &output : graph.output())
      read.push_back(output.name());
    llvm::copy_if(read, std::back_inserter(captures),
                  [&](const std::string &name) { return !own.contains(name); });
  }
  return captures;
}

} // namespace opweave
