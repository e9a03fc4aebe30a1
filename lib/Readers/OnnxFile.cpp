// The parts of reading an ONNX file that involve no IR.
#include "OnnxFile.h"

#include "opweave/Support/Encodings.h"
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

/// A link in a downloaded folder must not put another of the user's files into the artifact. A
/// cache such as Hugging Face's links the model too, and keeps both files in one place.
bool staysWithModel(const std::filesystem::path &data, const std::filesystem::path &model) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path target = fs::canonical(data, error);
  auto isIn = [&](const fs::path &folder) {
    return !folder.empty() && std::ranges::mismatch(folder, target).in1 == folder.end();
  };
  return isIn(fs::canonical(model.parent_path() / ".", error)) ||
         isIn(fs::canonical(model, error).parent_path());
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
  std::string path = pathInside(model.parent_path(), location);
  std::error_code error;
  uint64_t size = std::filesystem::file_size(path, error);
  if (error)
    fail("cannot read its external data {}: {}", path, error.message());
  if (!staysWithModel(path, model))
    fail("its external data {} is a link, and must lie inside the folder of the model; copy the "
         "file there",
         path);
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
