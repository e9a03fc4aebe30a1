#pragma once

#include "Executor.h"
#include "Pages.h"

namespace opweave::runtime {

/// The bytes of a tensor between segments, on the host or on a GPU. Its memory only grows.
class Slot {
public:
  /// `gpu` is null for the CPU.
  explicit Slot(Device *gpu) : gpu(gpu) {}

  /// Stands for one of the model's inputs. For a GPU, one in host memory is copied.
  void hold(const Operand &input);
  /// Loses the contents.
  void resize(size_t bytes);
  /// Returns false, and does nothing, unless `entry` is as large as the earlier ones.
  bool append(const Slot &entry);
  void clear() { operand.bytes = entries = 0; }

  void readBytes(size_t offset, std::span<char> into) const;
  template <typename T>
  T read(size_t position) const {
    T value{};
    readBytes(position * sizeof(T), {reinterpret_cast<char *>(&value), sizeof(T)});
    return value;
  }

  Operand operand;

private:
  void copyFrom(const Operand &source, size_t offset);

  Device *gpu;
  std::unique_ptr<Pages> pages;
  std::unique_ptr<Memory> memory;
  size_t capacity = 0, entries = 0;
};

} // namespace opweave::runtime
