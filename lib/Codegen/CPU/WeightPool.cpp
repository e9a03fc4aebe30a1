#include "WeightPool.h"

#include "opweave/Dialect/Constants.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave::cpu {

void WeightPool::take(Weights &weights) {
  streamToFile(files.emplace_back("bin").path(), [&](llvm::raw_ostream &stream) {
    for (auto &[value, offset] : weights.offsets) {
      HostTensor tensor = weave::fromAttribute(value);
      llvm::ArrayRef data(reinterpret_cast<const uint8_t *>(tensor.data()), tensor.byteCount());
      offset =
          storesOnce ? offsets.try_emplace(llvm::BLAKE3::hash(data), bytes).first->second : bytes;
      if (offset == bytes) {
        int64_t padding = -tensor.byteCount() & (kBufferAlignment - 1);
        stream.write(tensor.data(), tensor.byteCount()).write_zeros(padding);
        bytes += tensor.byteCount() + padding;
      }
      weave::releaseBlob(value);
    }
  });
  weights.bytes = bytes;
}

} // namespace opweave::cpu
