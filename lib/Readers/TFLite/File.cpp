#include "File.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace opweave::tflite {
namespace {

using schema::TensorType;

constexpr uint32_t kSchemaVersion = 3;

template <typename Table>
const Table &entry(const flatbuffers::Vector<flatbuffers::Offset<Table>> *all, int64_t index,
                   const char *noun) {
  if (index < 0 || std::cmp_greater_equal(index, flatbuffers::VectorLength(all)))
    fail("it refers to {} {}, and there are {}", noun, index, flatbuffers::VectorLength(all));
  return *all->Get(index);
}

/// 0 for a type that fills whole bytes.
int64_t packedBitsOf(TensorType type) {
  if (type == TensorType::INT2)
    return 2;
  return type == TensorType::INT4 || type == TensorType::UINT4 ? 4 : 0;
}

/// Elements follow each other from the low bits of a byte up.
HostTensor unpack(ElementType type, const std::vector<int64_t> &shape, llvm::StringRef bytes,
                  int64_t bits) {
  HostTensor tensor(type, shape);
  int sign = type.isSigned() ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    int field = bytes.bytes_begin()[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
    tensor.data()[i] = static_cast<char>((field ^ sign) - sign);
  }
  return tensor;
}

} // namespace

ElementType elementTypeOf(const schema::Tensor &tensor) {
  if (packedBitsOf(tensor.type()) != 0)
    return tensor.type() == TensorType::UINT4 ? kUInt8 : kInt8;
  if (tensor.type() == TensorType::COMPLEX64)
    return kUInt64;
  std::string name = llvm::StringRef(schema::EnumNameTensorType(tensor.type())).lower();
  std::erase(name, '_');
  if (std::optional<ElementType> type = findElementType(name))
    return *type;
  fail("the element type {} is not supported",
       name.empty() ? std::to_string(static_cast<int>(tensor.type())) : name);
}

std::optional<Quantization> quantizationOf(const schema::Tensor &tensor) {
  const schema::QuantizationParameters *stored = tensor.quantization();
  if (!stored || stored->details_type() != schema::QuantizationDetails::NONE ||
      !elementTypeOf(tensor).isInteger())
    return std::nullopt;
  Quantization found{listOf<double>(stored->scale()), listOf(stored->zero_point())};
  if (llvm::all_of(found.scales, [](double scale) { return scale == 0; }))
    return std::nullopt;
  if (llvm::any_of(found.scales, [](double scale) { return !std::isfinite(scale) || scale < 0; }))
    fail("a scale must be finite, and not negative");
  if (found.zeroPoints.size() <= 1)
    found.zeroPoints.resize(found.scales.size(),
                            found.zeroPoints.empty() ? 0 : found.zeroPoints[0]);
  if (found.zeroPoints.size() != found.scales.size())
    fail("it has {} scales and {} zero points", found.scales.size(), found.zeroPoints.size());
  // Old converters give a bias the axis of its weights.
  if (found.scales.size() > 1 && flatbuffers::VectorLength(tensor.shape()) != 1)
    found.axis = stored->quantized_dimension();
  return found;
}

File::File(std::shared_ptr<const llvm::MemoryBuffer> mapped) : contents(std::move(mapped)) {
  llvm::StringRef bytes = contents->getBuffer();
  // A larger file has its weights after the flatbuffer.
  flatbuffers::Verifier verifier(bytes.bytes_begin(),
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!schema::VerifyModelBuffer(verifier))
    fail("the file is truncated or damaged, or is not a TFLite model");
  model = schema::GetModel(bytes.data());
  if (model->version() != kSchemaVersion)
    fail("the file has version {} of TFLite's schema, and only version {} is supported",
         model->version(), kSchemaVersion);
}

const schema::SubGraph &File::subgraph(int64_t index) const {
  return entry(model->subgraphs(), index, "subgraph");
}

const schema::Tensor &File::tensor(const schema::SubGraph &graph, int64_t index) {
  return entry(graph.tensors(), index, "tensor");
}

const schema::OperatorCode &File::codeOf(const schema::Operator &op) const {
  return entry(model->operator_codes(), op.opcode_index(), "operator code");
}

llvm::StringRef File::locate(const flatbuffers::Vector<uint8_t> *inside, uint64_t offset,
                             uint64_t size) const {
  if (offset <= 1)
    return inside ? llvm::StringRef(reinterpret_cast<const char *>(inside->data()), inside->size())
                  : "";
  llvm::StringRef all = contents->getBuffer();
  if (offset > all.size() || size > all.size() - offset)
    fail("the file is truncated: it has {} bytes, not {} from offset {}", all.size(), size, offset);
  return all.substr(offset, size);
}

llvm::StringRef File::customOptionsOf(const schema::Operator &op) const {
  return locate(op.custom_options(), op.large_custom_options_offset(),
                op.large_custom_options_size());
}

llvm::StringRef File::bytesOf(const schema::Tensor &tensor) const {
  if (tensor.external_buffer() != 0)
    fail("its elements are in another file, which is not supported; export the model as one file");
  if (tensor.buffer() == 0)
    return "";
  const schema::Buffer &buffer = entry(model->buffers(), tensor.buffer(), "buffer");
  return locate(buffer.data(), buffer.offset(), buffer.size());
}

bool File::isConstant(const schema::Tensor &tensor) const {
  return !bytesOf(tensor).empty() || tensor.sparsity() ||
         llvm::is_contained(listOf(tensor.shape()), 0);
}

HostTensor File::elementsOf(const schema::Tensor &tensor) const {
  ElementType type = elementTypeOf(tensor);
  llvm::StringRef bytes = bytesOf(tensor);
  int64_t packedBits = packedBitsOf(tensor.type()), bits = packedBits ? packedBits : type.bytes * 8;
  std::vector<int64_t> shape = listOf(tensor.shape());
  if (tensor.sparsity())
    shape = {std::ssize(bytes) * 8 / bits};
  HostTensor stored(type, shape, bytes.data(), contents);
  if (int64_t needed = (stored.size() * bits + 7) / 8; std::ssize(bytes) < needed)
    fail("it has {} bytes, and {} needs {}", bytes.size(), stored.describe(), needed);
  if (packedBits != 0)
    stored = unpack(type, shape, bytes, packedBits);
  else if (reinterpret_cast<uintptr_t>(bytes.data()) % type.bytes != 0)
    stored = stored.clone();
  if (type.isBool() &&
      llvm::any_of(bytes.take_front(stored.size()).bytes(), [](uint8_t byte) { return byte > 1; }))
    fail("a bool must be 0 or 1");
  return tensor.sparsity() ? densify(stored, listOf(tensor.shape()), *tensor.sparsity()) : stored;
}

} // namespace opweave::tflite
