// NumPy's .npy and .npz files.
#include "Harness.h"
#include "opweave/Support/Files.h"
#include "opweave/Support/NumPy.h"

#include <sys/mman.h>

void opweave::fuzz::tryInput(std::string_view bytes) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("array", 0));
  writeFile(path, bytes);
  std::vector<NamedTensor> arrays =
      bytes.starts_with("PK") ? readNpz(path) : std::vector<NamedTensor>{{"", readNpy(path)}};
  for (const auto &[name, array] : arrays) {
    writeNpy(path, array);
    HostTensor copy = readNpy(path);
    if (copy.describe() != array.describe() ||
        !std::equal(copy.data(), copy.data() + copy.byteCount(), array.data()))
      reportFinding("the array changes when it is written and read again");
  }
}
