#pragma once

#include "opweave/Support/ElementType.h"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace opweave {

inline constexpr int64_t kMaxRank = 16;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 40;

/// Throws for a negative size, and past `kMaxRank` or `kMaxTensorBytes`.
int64_t checkedByteCount(ElementType type, std::span<const int64_t> shape);

/// A dense row-major tensor in this process. Copies share the elements.
class HostTensor {
public:
  HostTensor() = default;
  /// Filled with zeros.
  HostTensor(ElementType type, std::vector<int64_t> shape);
  /// Views `data`, which `owner` keeps alive.
  HostTensor(ElementType type, std::vector<int64_t> shape, const void *data,
             const std::shared_ptr<const void> &owner);

  /// Converts each of `values` to `type`.
  template <typename T>
  static HostTensor of(ElementType type, std::vector<int64_t> shape, const std::vector<T> &values) {
    HostTensor tensor(type, std::move(shape));
    tensor.write<T>(0, values);
    return tensor;
  }

  /// An integer type takes the nearest value toward zero that it has.
  static HostTensor scalar(ElementType type, double value);

  ElementType type() const { return elementType; }
  const std::vector<int64_t> &shape() const { return sizes; }
  int64_t size() const { return count; }
  int64_t byteCount() const { return count * elementType.bytes; }
  char *data() { return storage.get(); }
  const char *data() const { return storage.get(); }
  opweave_tensor view() const { return {elementType.code, sizes.size(), sizes.data(), data()}; }

  HostTensor reshaped(std::vector<int64_t> shape) const;
  HostTensor clone() const;

  /// Both convert as C++ does. `T` is double or int64_t. For an encoded type, a double is an
  /// element's value, and an int64_t its bits.
  template <typename T>
  void read(int64_t first, std::span<T> values) const;
  template <typename T>
  void write(int64_t first, std::span<const T> values);

  template <typename T>
  std::vector<T> values() const {
    std::vector<T> result(count);
    read<T>(0, result);
    return result;
  }

  /// Such as "float32[1, 3]".
  std::string describe() const;

private:
  ElementType elementType = kFloat32;
  std::vector<int64_t> sizes;
  int64_t count = 0;
  std::shared_ptr<char> storage;
};

struct NamedTensor {
  std::string name;
  HostTensor tensor;
};

/// A walk through memory: where it starts and its step along each axis, in elements.
struct Strided {
  int64_t start = 0;
  std::vector<int64_t> strides;
};

std::vector<int64_t> rowMajorStrides(std::span<const int64_t> shape);

/// Copies an element for each index of `shape` at which all `conditions` are at least 0.
void copyStrided(std::span<const int64_t> shape, const HostTensor &source, const Strided &from,
                 HostTensor &target, const Strided &to, std::span<const Strided> conditions = {});

} // namespace opweave
