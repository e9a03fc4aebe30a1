#pragma once

#include <cstddef>
#include <cstdint>

namespace opweave::runtime {

inline constexpr size_t kHugePage = size_t{2} << 20;

inline size_t bytesToBoundary(const char *address, size_t unit) {
  return -reinterpret_cast<uintptr_t>(address) % unit;
}

/// Page-aligned memory, on huge pages where it is large and the system allows.
class Pages {
public:
  Pages() = default;
  Pages(const Pages &) = delete;
  Pages &operator=(const Pages &) = delete;
  ~Pages() { release(); }

  /// Growing discards the contents.
  void reserve(size_t bytes);
  char *data() const { return start; }
  size_t size() const { return capacity; }
  bool contains(const void *address) const;

private:
  void release();

  char *mapping = nullptr, *start = nullptr;
  size_t mappedBytes = 0, capacity = 0;
};

} // namespace opweave::runtime
