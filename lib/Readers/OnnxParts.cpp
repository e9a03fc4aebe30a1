#include "opweave/Readers/OnnxParts.h"

#include "OnnxEdges.h"
#include "OnnxFile.h"
#include "OnnxFunctions.h"
#include "opweave/Support/Encodings.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

#include "llvm/ADT/StringSet.h"

namespace opweave {
namespace {

namespace proto = ::onnx;

/// From this version on, weights need not be listed as inputs.
constexpr int64_t kOldestIrVersion = 4;

void store(const HostTensor &tensor, proto::TensorProto &into) {
  into.set_data_type(tensor.type().code);
  into.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  into.clear_data_location();
  into.clear_external_data();
  int64_t bits = bitsOf(tensor.type());
  if (bits >= 8)
    return into.set_raw_data(tensor.data(), tensor.byteCount());
  std::string packed((tensor.size() * bits + 7) / 8, 0);
  for (int64_t bit = 0; bit < tensor.size() * bits; ++bit)
    if (tensor.data()[bit / bits] >> (bit % bits) & 1)
      packed[bit / 8] = static_cast<char>(packed[bit / 8] | 1 << (bit % 8));
  into.set_raw_data(packed);
}

void declare(const SeenValue &value, proto::ValueInfoProto &port) {
  proto::TypeProto::Tensor &type = *port.mutable_type()->mutable_tensor_type();
  type.set_elem_type(value.tensor.type().code);
  proto::TensorShapeProto &shape = *type.mutable_shape();
  for (auto [size, name] : llvm::zip(value.tensor.shape(), value.sizeNames))
    name.empty() ? shape.add_dim()->set_dim_value(size) : shape.add_dim()->set_dim_param(name);
}

void embedExternalData(proto::GraphProto &graph, const std::string &path) {
  auto embed = [&](proto::TensorProto &tensor) {
    if (tensor.data_location() == proto::TensorProto::EXTERNAL)
      store(takeOnnxTensor(tensor, path), tensor);
  };
  llvm::for_each(*graph.mutable_initializer(), embed);
  for (proto::NodeProto &node : *graph.mutable_node())
    for (proto::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.has_t())
        embed(*attribute.mutable_t());
      if (attribute.has_g())
        embedExternalData(*attribute.mutable_g(), path);
    }
}

} // namespace

OnnxParts::OnnxParts(std::string modelPath) : path(std::move(modelPath)) {
  std::unique_ptr<llvm::MemoryBuffer> bytes = readFile(path);
  try {
    file = std::make_unique<proto::ModelProto>(parseOnnxFile(bytes->getBuffer()));
  } catch (const Error &) {
    fail("{}: only an ONNX model can be reduced", path);
  }
  inlineOnnxFunctions(*file);
  std::vector<front::Edges> edges;
  for (const proto::NodeProto &node : file->graph().node()) {
    front::Edges &each = edges.emplace_back(edgesOf(node));
    llvm::append_range(each.inputs, capturesOf(node));
    std::erase(each.inputs, "");
    std::erase(each.outputs, "");
  }
  for (const proto::TensorProto &weight : file->graph().initializer())
    constants[weight.name()] = Origin::Weight;
  places = front::sortNodes(edges);
  for (size_t place : places) {
    const auto &[name, reads, results] = edges[place];
    std::string type = file->graph().node(static_cast<int>(place)).op_type();
    nodes.push_back({type.append(" '").append(name).append("'"), reads, results});
    if (llvm::all_of(reads, [&](const std::string &read) { return isConstant(read); }))
      for (const std::string &result : results)
        constants[result] = Origin::Constant;
  }
}

OnnxParts::~OnnxParts() = default;

OnnxParts::Part OnnxParts::whole() const {
  Part part;
  llvm::append_range(part.nodes, llvm::seq(nodes.size()));
  for (const proto::ValueInfoProto &output : file->graph().output())
    part.outputs.push_back(output.name());
  return part;
}

bool OnnxParts::isConstant(const std::string &name) const { return constants.contains(name); }

std::vector<std::string> OnnxParts::sourcesOf(const Part &part) const {
  std::vector<std::string> sources;
  llvm::StringSet<> present;
  auto read = [&](const std::string &name) {
    bool isWeight = isConstant(name) && constants.at(name) == Origin::Weight;
    if (!isWeight && present.insert(name).second)
      sources.push_back(name);
  };
  for (size_t position : part.nodes) {
    llvm::for_each(nodes[position].reads, read);
    present.insert_range(nodes[position].results);
  }
  llvm::for_each(part.outputs, read);
  return sources;
}

std::string OnnxParts::serialize(const Part &part, const SeenValues &values,
                                 bool standsAlone) const {
  proto::ModelProto model;
  model.set_ir_version(std::max(file->ir_version(), kOldestIrVersion));
  *model.mutable_opset_import() = file->opset_import();
  proto::GraphProto &graph = *model.mutable_graph();
  graph.set_name("part");
  llvm::StringSet<> read(llvm::from_range, part.outputs);
  for (size_t position : part.nodes) {
    *graph.add_node() = file->graph().node(static_cast<int>(places[position]));
    read.insert_range(nodes[position].reads);
  }
  for (const proto::TensorProto &weight : file->graph().initializer())
    if (read.contains(weight.name()))
      *graph.add_initializer() = weight;
  for (const std::string &name : sourcesOf(part)) {
    if (isConstant(name)) {
      graph.add_initializer()->set_name(name);
      store(values.at(name).tensor, *graph.mutable_initializer()->rbegin());
    } else {
      graph.add_input()->set_name(name);
      declare(values.at(name), *graph.mutable_input()->rbegin());
    }
  }
  for (const std::string &name : part.outputs) {
    graph.add_output()->set_name(name);
    if (values.contains(name))
      declare(values.at(name), *graph.mutable_output()->rbegin());
  }
  if (standsAlone)
    embedExternalData(graph, path);
  std::string bytes;
  if (!model.SerializeToString(&bytes))
    fail("the part of the model is past ONNX's limit of 2 GB");
  return bytes;
}

} // namespace opweave
