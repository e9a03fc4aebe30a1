#pragma once

#include "opweave/Support/HostTensor.h"

#include "Schema_generated.h"
#include "llvm/Support/MemoryBuffer.h"

#include <optional>

/// The parts of reading a TFLite file that involve no IR.
namespace opweave::tflite {

/// A vector that the file may leave out.
template <typename Wide = int64_t, typename Element>
std::vector<Wide> listOf(const flatbuffers::Vector<Element> *vector) {
  std::vector<Wide> list(flatbuffers::VectorLength(vector));
  // The verifier does not check that 64-bit elements are aligned.
  for (size_t i = 0; i < list.size(); ++i) {
    Element element;
    std::memcpy(&element, vector->Data() + i * sizeof element, sizeof element);
    list[i] = static_cast<Wide>(element);
  }
  return list;
}

template <typename Table>
auto tablesOf(const flatbuffers::Vector<flatbuffers::Offset<Table>> *vector) {
  return vector ? std::vector<const Table *>(vector->begin(), vector->end())
                : std::vector<const Table *>();
}

struct Quantization {
  std::vector<double> scales;
  std::vector<int64_t> zeroPoints;
  /// Along which there are several.
  int64_t axis = 0;
};

/// The type in which a tensor's elements are held. Integers of fewer than 8 bits take a byte, and a
/// complex64 is the 64 bits of its two parts.
ElementType elementTypeOf(const schema::Tensor &tensor);
std::optional<Quantization> quantizationOf(const schema::Tensor &tensor);

/// A verified file. Each method checks the indices and sizes that it follows, which the verifier
/// does not.
class File {
public:
  explicit File(std::shared_ptr<const llvm::MemoryBuffer> contents);

  const schema::SubGraph &subgraph(int64_t index) const;
  static const schema::Tensor &tensor(const schema::SubGraph &graph, int64_t index);
  const schema::OperatorCode &codeOf(const schema::Operator &op) const;
  llvm::StringRef customOptionsOf(const schema::Operator &op) const;

  bool isConstant(const schema::Tensor &tensor) const;
  /// A constant's elements. They view the file, unless they are packed, sparse or misaligned.
  HostTensor elementsOf(const schema::Tensor &tensor) const;

private:
  llvm::StringRef bytesOf(const schema::Tensor &tensor) const;
  /// Bytes that lie inside the flatbuffer, or at `offset` in the file if that is more than 1.
  llvm::StringRef locate(const flatbuffers::Vector<uint8_t> *inside, uint64_t offset,
                         uint64_t size) const;

  std::shared_ptr<const llvm::MemoryBuffer> contents;
  const schema::Model *model;
};

/// The dense tensor of `shape` whose stored elements are `values`.
HostTensor densify(const HostTensor &values, const std::vector<int64_t> &shape,
                   const schema::SparsityParameters &sparsity);

} // namespace opweave::tflite
