// The parts of reading an ONNX file that involve no IR.
#include "OnnxFile.h"

#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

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

HostTensor viewBytes(ElementType type, const std::vector<int64_t> &shape, llvm::StringRef bytes,
                     const std::shared_ptr<const void> &owner) {
  HostTensor view(type, shape, bytes.data(), owner);
  if (std::ssize(bytes) != view.byteCount())
    fail("it has {} bytes, and {} needs {}", bytes.size(), view.describe(), view.byteCount());
  return reinterpret_cast<uintptr_t>(bytes.data()) % type.bytes == 0 ? view : view.clone();
}

HostTensor mapExternal(const TensorProto &proto, ElementType type,
                       const std::vector<int64_t> &shape, const std::filesystem::path &folder) {
  std::string location;
  uint64_t offset = 0, length = checkedByteCount(type, shape);
  for (const auto &entry : proto.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    else if (entry.key() == "offset" || entry.key() == "length")
      if (llvm::StringRef(entry.value())
              .getAsInteger(10, entry.key() == "offset" ? offset : length))
        fail("its external {} '{}' is not a number", entry.key(), entry.value());
  }
  std::string path = pathInside(folder, location);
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
  if (bytes.size() > std::numeric_limits<int>::max() ||
      !model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph())
    fail("{}", whyNotAModel(bytes));
  return model;
}

ElementType onnxElementType(int64_t code) {
  if (std::optional<ElementType> type = findElementType(code))
    return *type;
  // These are newer than the schema that this is built with.
  constexpr int64_t kFirstNewer = 17;
  constexpr std::array kNewer{
      "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",
      "int4",         "float4e2m1",     "float8e8m0", "uint2",          "int2"};
  std::string name = code >= kFirstNewer && code - kFirstNewer < std::ssize(kNewer)
                         ? kNewer[code - kFirstNewer]
                         : TensorProto::DataType_Name(static_cast<int>(code));
  fail("the element type {} is not supported",
       name.empty() ? std::to_string(code) : llvm::StringRef(name).lower());
}

HostTensor takeOnnxTensor(TensorProto &proto, const std::filesystem::path &folder) {
  ElementType type = onnxElementType(proto.data_type());
  std::vector<int64_t> shape(proto.dims().begin(), proto.dims().end());
  if (proto.data_location() == TensorProto::EXTERNAL)
    return mapExternal(proto, type, shape, folder);
  if (proto.has_raw_data()) {
    std::shared_ptr<std::string> bytes(proto.release_raw_data());
    return viewBytes(type, shape, *bytes, bytes);
  }
  switch (type.code) {
  case OPWEAVE_FLOAT16: {
    auto bits = std::make_shared<HostTensor>(
        fromField<int64_t>(findElementType(OPWEAVE_UINT16).value(), shape, proto.int32_data()));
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
