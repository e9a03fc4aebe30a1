// NumPy's .npy and .npz files.
#include "Harness.h"
#include "opweave/Support/Files.h"
#include "opweave/Support/NumPy.h"

void opweave::fuzz::tryInput(std::string_view bytes) {
  static const TemporaryFile file("npy");
  writeFile(file.path(), bytes);
  std::vector<NamedTensor> arrays = bytes.starts_with("PK")
                                        ? readNpz(file.path())
                                        : std::vector<NamedTensor>{{"", readNpy(file.path())}};
  for (const auto &[name, array] : arrays) {
    writeNpy(file.path(), array);
    HostTensor copy = readNpy(file.path());
    if (copy.describe() != array.describe() ||
        !std::equal(copy.data(), copy.data() + copy.byteCount(), array.data()))
      reportFinding("the array changes when it is written and read again");
  }
}
