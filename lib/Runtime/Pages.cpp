#include "Pages.h"

#include "Failure.h"

#include <sys/mman.h>

namespace opweave::runtime {
namespace {

constexpr size_t kPage = size_t{4} << 10;

} // namespace

void Pages::reserve(size_t bytes) {
  if (start && bytes <= capacity)
    return;
  release();
  size_t unit = bytes >= kHugePage / 4 ? kHugePage : kPage, rounded = (bytes / unit + 1) * unit;
  void *memory =
      mmap(nullptr, rounded + unit, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw Failure(OPWEAVE_OUT_OF_MEMORY, "cannot allocate " + std::to_string(bytes) + " bytes");
  mapping = static_cast<char *>(memory);
  mappedBytes = rounded + unit;
  start = mapping + bytesToBoundary(mapping, unit);
  capacity = rounded;
  if (unit == kHugePage)
    madvise(start, capacity, MADV_HUGEPAGE);
}

bool Pages::contains(const void *address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < capacity;
}

void Pages::release() {
  if (mapping)
    munmap(mapping, mappedBytes);
  mapping = start = nullptr;
  mappedBytes = capacity = 0;
}

} // namespace opweave::runtime
