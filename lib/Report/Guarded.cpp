#include "opweave/Report/Guarded.h"

#include "opweave/Support/Error.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Memory.h"
#include "llvm/Support/Process.h"

#include <sys/mman.h>

#include <algorithm>

namespace opweave {

HostTensor guardedCopy(const HostTensor &tensor) {
  using llvm::sys::Memory;
  size_t page = llvm::sys::Process::getPageSizeEstimate();
  size_t usable = llvm::alignTo(tensor.byteCount(), page);
  std::error_code error;
  auto pages = std::make_shared<llvm::sys::OwningMemoryBlock>(Memory::allocateMappedMemory(
      usable + page, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  char *end = static_cast<char *>(pages->base()) + usable;
  if (error || mprotect(end, page, PROT_NONE) != 0)
    fail("cannot allocate {}", tensor.describe());
  std::copy_n(tensor.data(), tensor.byteCount(), end - tensor.byteCount());
  return {tensor.type(), tensor.shape(), end - tensor.byteCount(), pages};
}

} // namespace opweave
