// The parts of reading an ONNX file that involve no IR.
#include "OnnxFile.h"

#include "opweave/Support/Encodings.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"
#include "opweave/Support/Limits.h"

#include <google/protobuf/io/coded_stream.h>

namespace opweave {
namespace {

using ::onnx::TensorProto;

const char *whyNotAModel(llvm::StringRef bytes) {
  if (bytes.empty())
    return "the file is empty";
  if (bytes.starts_with("version https://git-lfs"))
    return "the file is a Git LFS pointer; fetch the model with `git lfs pull`";
  if (bytes.ltrim().starts_with("<"))
    return "the file is an HTML page; download the model itself";
  if (bytes.starts_with("PK"))
    return "the file is a zip archive, such as a PyTorch checkpoint; export the model to ONNX";
  if (bytes.size() > std::numeric_limits<int>::max())
    return "the file is past ONNX's limit of 2 GB; save the model with external data";
  return "the file is truncated, or is not an ONNX model";
}

void checkLimits(const ::onnx::GraphProto &graph, int depth) {
  if (depth > limits::kGraphDepth)
    fail("its graphs are nested more than {} deep, which is the limit", limits::kGraphDepth);
  limits::checkNodeCount(graph.node_size());
  for (const ::onnx::NodeProto &node : graph.node())
    for (const ::onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        checkLimits(attribute.g(), depth + 1);
}

/// In a file, elements of fewer than 8 bits follow each other from the low bits of a byte up.
int64_t packedByteCount(ElementType type, const std::vector<int64_t> &shape) {
  return (checkedByteCount(type, shape) / type.bytes * bitsOf(type) + 7) / 8;
}

HostTensor unpack(ElementType type, const std::vector<int64_t> &shape, llvm::StringRef bytes) {
  HostTensor tensor(type, shape);
  int64_t bits = bitsOf(type), held = 0;
  unsigned pending = 0;
  for (const unsigned char *next = bytes.bytes_begin();
       char &element : std::span(tensor.data(), tensor.size())) {
    if (held < bits)
      pending |= *next++ << std::exchange(held, held + 8);
    element = static_cast<char>(pending & ((1 << bits) - 1));
    pending >>= bits;
    held -= bits;
  }
  return tensor;
}

HostTensor viewBytes(ElementType type, const std::vector<int64_t> &shape, llvm::StringRef bytes,
                     const std::shared_ptr<const void> &owner) {
  HostTensor view(type, shape, bytes.data(), owner);
  if (int64_t needed = packedByteCount(type, shape); std::ssize(bytes) != needed)
    fail("it has {} bytes, and {} needs {}", bytes.size(), view.describe(), needed);
  if (bitsOf(type) < 8)
    return unpack(type, shape, bytes);
  return reinterpret_cast<uintptr_t>(bytes.data()) % type.bytes == 0 ? view : view.clone();
}

HostTensor mapExternal(const TensorProto &proto, ElementType type,
                       const std::vector<int64_t> &shape, const std::filesystem::path &model) {
  std::string location;
  uint64_t offset = 0, length = packedByteCount(type, shape);
  for (const auto &entry : proto.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    else if (entry.key() == "offset" || entry.key() == "length")
      if (llvm::StringRef(entry.value())
              .getAsInteger(10, entry.key() == "offset" ? offset : length))
        fail("its external {} '{}' is not a number", entry.key(), entry.value());
  }
  std::string path = fileBeside(model, location);
  std::error_code error;
  uint64_t size = std::filesystem::file_size(path, error);
  if (error)
    fail("cannot read its external data {}: {}", path, error.message());
  if (offset > size || length > size - offset)
    fail("its external data {} is truncated: it has {} bytes, not {} from offset {}", path, size,
         length, offset);
  auto slice = llvm::MemoryBuffer::getFileSlice(path, length, offset);
  if (!slice)
    fail("cannot read its external data {}: {}", path, slice.getError().message());
  std::shared_ptr<llvm::MemoryBuffer> owner = std::move(*slice);
  return viewBytes(type, shape, owner->getBuffer(), owner);
}

template <typename Wide, typename Field>
HostTensor fromField(ElementType type, const std::vector<int64_t> &shape, const Field &field) {
  int64_t count = checkedByteCount(type, shape) / type.bytes;
  if (field.size() != count)
    fail("it has {} values, and its shape needs {}", field.size(), count);
  return HostTensor::of(type, shape, std::vector<Wide>(field.begin(), field.end()));
}

} // namespace

::onnx::ModelProto parseOnnxFile(llvm::StringRef bytes) {
  ::onnx::ModelProto model;
  if (bytes.size() > std::numeric_limits<int>::max())
    fail("{}", whyNotAModel(bytes));
  google::protobuf::io::CodedInputStream stream(bytes.bytes_begin(),
                                                static_cast<int>(bytes.size()));
  // A graph in a node in a graph is three messages deep. The rest is room for naming the limit.
  stream.SetRecursionLimit(16 * limits::kGraphDepth);
  if (!model.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() || !model.has_graph())
    fail("{}", whyNotAModel(bytes));
  checkLimits(model.graph(), 0);
  return model;
}

ElementType onnxElementType(int64_t code) {
  if (std::optional<ElementType> type = findElementType(code))
    return *type;
  std::string name = TensorProto::DataType_Name(static_cast<int>(code));
  fail("the element type {} is not supported",
       name.empty() ? std::to_string(code) : llvm::StringRef(name).lower());
}

HostTensor takeOnnxTensor(TensorProto &proto, const std::filesystem::path &model) {
  ElementType type = onnxElementType(proto.data_type());
  std::vector<int64_t> shape(proto.dims().begin(), proto.dims().end());
  if (proto.data_location() == TensorProto::EXTERNAL)
    return mapExternal(proto, type, shape, model);
  if (proto.has_raw_data()) {
    std::shared_ptr<std::string> bytes(proto.release_raw_data());
    return viewBytes(type, shape, *bytes, bytes);
  }
  // A value of the field then holds a byte of elements.
  if (bitsOf(type) <= 4)
    return viewBytes(type, shape, std::string(proto.int32_data().begin(), proto.int32_data().end()),
                     nullptr);
  switch (type.code) {
  case OPWEAVE_FLOAT16: {
    auto bits =
        std::make_shared<HostTensor>(fromField<int64_t>(kUInt16, shape, proto.int32_data()));
    return {type, shape, bits->data(), bits};
  }
  case OPWEAVE_FLOAT32:
    return fromField<double>(type, shape, proto.float_data());
  case OPWEAVE_FLOAT64:
    return fromField<double>(type, shape, proto.double_data());
  case OPWEAVE_INT64:
    return fromField<int64_t>(type, shape, proto.int64_data());
  case OPWEAVE_UINT32:
  case OPWEAVE_UINT64:
    return fromField<int64_t>(type, shape, proto.uint64_data());
  default:
    return fromField<int64_t>(type, shape, proto.int32_data());
  }
}

} // namespace opweave
