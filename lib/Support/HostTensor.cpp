#include "opweave/Support/HostTensor.h"

#include "opweave/Support/Encodings.h"
#include "opweave/Support/Error.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>

namespace opweave {

int64_t checkedByteCount(ElementType type, std::span<const int64_t> shape) {
  if (std::ssize(shape) > kMaxRank)
    fail("its rank is {}, and the limit is {}", shape.size(), kMaxRank);
  int64_t bytes = type.bytes;
  for (int64_t size : shape) {
    if (size < 0)
      fail("the shape [{}] has a negative size", fmt::join(shape, ", "));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) ||
        bytes > kMaxTensorBytes)
      fail("the shape [{}] is past the limit of 1 TiB for a tensor", fmt::join(shape, ", "));
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

HostTensor::HostTensor(ElementType type, std::vector<int64_t> shape)
    : elementType(type), sizes(std::move(shape)), count(checkedByteCount(type, sizes) / type.bytes),
      storage(static_cast<char *>(std::calloc(count + 1, type.bytes)), std::free) {
  if (!storage)
    fail("there is not enough memory for a tensor of {}", describe());
}

HostTensor::HostTensor(ElementType type, std::vector<int64_t> shape, const void *data,
                       const std::shared_ptr<const void> &owner)
    : elementType(type), sizes(std::move(shape)), count(checkedByteCount(type, sizes) / type.bytes),
      storage(owner, static_cast<char *>(const_cast<void *>(data))) {}

HostTensor HostTensor::scalar(ElementType type, double value) {
  if (type.isEncoded())
    return of<double>(type, {}, {value});
  HostTensor result(type, {});
  visitStorageType(type, [&]<typename T>(T stored) {
    using Limits = std::numeric_limits<T>;
    if (type.isFloat() || (value > static_cast<double>(Limits::lowest()) &&
                           value < static_cast<double>(Limits::max())))
      stored = static_cast<T>(value);
    else if (!std::isnan(value))
      stored = value > 0 ? Limits::max() : Limits::lowest();
    std::memcpy(result.data(), &stored, sizeof stored);
  });
  return result;
}

HostTensor HostTensor::reshaped(std::vector<int64_t> shape) const {
  HostTensor result(elementType, std::move(shape), data(), storage);
  if (result.count != count)
    fail("cannot reshape {} to {}", describe(), result.describe());
  return result;
}

HostTensor HostTensor::clone() const {
  HostTensor copy(elementType, sizes);
  std::copy_n(data(), byteCount(), copy.data());
  return copy;
}

template <typename T>
void HostTensor::read(int64_t first, std::span<T> values) const {
  visitStorageType(elementType, [&]<typename Stored>(Stored) {
    std::copy_n(reinterpret_cast<const Stored *>(data()) + first, values.size(), values.begin());
  });
  if constexpr (std::is_same_v<T, double>)
    if (elementType.isEncoded())
      for (const Encoding &encoding = encodingOf(elementType); double &value : values)
        value = encoding.decode(static_cast<int>(value));
}

template <typename T>
void HostTensor::write(int64_t first, std::span<const T> values) {
  visitStorageType(elementType, [&]<typename Stored>(Stored) {
    Stored *stored = reinterpret_cast<Stored *>(data()) + first;
    if (std::is_same_v<T, double> && elementType.isEncoded())
      std::ranges::transform(values, stored,
                             std::bind_front(&Encoding::encode, encodingOf(elementType)));
    else
      std::ranges::copy(values, stored);
  });
}

template void HostTensor::read(int64_t, std::span<double>) const;
template void HostTensor::read(int64_t, std::span<int64_t>) const;
template void HostTensor::write(int64_t, std::span<const double>);
template void HostTensor::write(int64_t, std::span<const int64_t>);

std::string HostTensor::describe() const {
  return fmt::format("{}[{}]", elementType.name, fmt::join(sizes, ", "));
}

std::vector<int64_t> rowMajorStrides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

namespace {

/// `walks` are the source, the target and then the conditions; `at` is where each has got to.
template <typename T>
void copyAxes(std::span<const int64_t> shape, std::span<const size_t> axes, const T *source,
              T *target, std::span<const Strided> walks, std::vector<int64_t> &at) {
  auto stride = [&](size_t walk) { return axes.empty() ? 0 : walks[walk].strides[axes[0]]; };
  int64_t begin = 0, end = axes.empty() ? 1 : shape[axes[0]];
  if (axes.size() > 1) {
    for (int64_t i = 0; i < end; ++i) {
      copyAxes(shape, axes.subspan(1), source, target, walks, at);
      for (size_t walk = 0; walk < walks.size(); ++walk)
        at[walk] += stride(walk);
    }
    for (size_t walk = 0; walk < walks.size(); ++walk)
      at[walk] -= stride(walk) * end;
    return;
  }
  for (size_t walk = 2; walk < walks.size(); ++walk) {
    if (stride(walk) > 0)
      begin = std::max(begin, llvm::divideCeilSigned(-at[walk], stride(walk)));
    else if (stride(walk) < 0)
      end = std::min(end, llvm::divideFloorSigned(at[walk], -stride(walk)) + 1);
    else if (at[walk] < 0)
      return;
  }
  int64_t from = at[0], to = at[1], fromStride = stride(0), toStride = stride(1);
  for (int64_t i = begin; i < end; ++i)
    target[to + i * toStride] = source[from + i * fromStride];
}

} // namespace

void copyStrided(std::span<const int64_t> shape, const HostTensor &source, const Strided &from,
                 HostTensor &target, const Strided &to, std::span<const Strided> conditions) {
  if (std::ranges::count(shape, 0) > 0)
    return;
  std::vector<Strided> walks{from, to};
  walks.insert(walks.end(), conditions.begin(), conditions.end());
  std::vector<int64_t> at(walks.size());
  std::ranges::transform(walks, at.begin(), &Strided::start);
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] != 1)
      axes.push_back(axis);
  visitStorageType(source.type(), [&]<typename T>(T) {
    copyAxes(shape, axes, reinterpret_cast<const T *>(source.data()),
             reinterpret_cast<T *>(target.data()), walks, at);
  });
}

} // namespace opweave
