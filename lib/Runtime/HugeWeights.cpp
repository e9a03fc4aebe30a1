#include "HugeWeights.h"

#include "Files.h"
#include "Pages.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

namespace opweave::runtime {
namespace {

constexpr int kRunsBeforeCopy = 2;
/// The system cannot drop a copy as it can a file's pages, so larger weights stay as they are.
constexpr size_t kMaxBytes = size_t{1} << 30;

bool areHugePagesWanted() {
  const char *setting = std::getenv("OPWEAVE_HUGE_WEIGHTS"); // NOLINT(concurrency-mt-unsafe)
  std::string modes;
  return (!setting || std::strcmp(setting, "0") != 0) &&
         File("/sys/kernel/mm/transparent_hugepage/enabled").readLine(modes) &&
         modes.find("[never]") == std::string::npos;
}

/// The move is atomic, so a reader sees the same bytes throughout.
bool replaceWithHugePage(const char *original) {
  void *mapping =
      mmap(nullptr, 2 * kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return false;
  char *first = static_cast<char *>(mapping), *page = first + bytesToBoundary(first, kHugePage);
  // Once the page has moved, another thread may get its address.
  munmap(first, page - first);
  munmap(page + kHugePage, first + kHugePage - page);
  bool isMoved =
      madvise(page, kHugePage, MADV_HUGEPAGE) == 0 &&
      mprotect(std::memcpy(page, original, kHugePage), kHugePage, PROT_READ) == 0 &&
      mremap(page, kHugePage, kHugePage, MREMAP_MAYMOVE | MREMAP_FIXED, original) != MAP_FAILED;
  if (!isMoved)
    munmap(page, kHugePage);
  return isMoved;
}

} // namespace

void HugeWeights::countRun(std::span<const char> weights) {
  // Later runs only read the count, so threads do not pass its cache line around.
  if (runs.load(std::memory_order_relaxed) > kRunsBeforeCopy)
    return;
  if (runs++ != kRunsBeforeCopy || weights.size() < kHugePage || weights.size() > kMaxBytes ||
      !areHugePagesWanted())
    return;
  for (size_t at = bytesToBoundary(weights.data(), kHugePage);
       at + kHugePage <= weights.size() && replaceWithHugePage(&weights[at]);)
    at += kHugePage;
}

} // namespace opweave::runtime
