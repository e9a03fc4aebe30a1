// What libFuzzer calls.
#include "Harness.h"
#include "opweave/Support/Error.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names them.
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  opweave::fuzz::tryInput({reinterpret_cast<const char *>(data), size});
  return 0;
} catch (const opweave::Error &) {
  return 0;
}
// NOLINTEND(readability-identifier-naming)

namespace opweave::fuzz {

void reportFinding(const std::string &what) {
  fmt::print(stderr, "finding: {}\n", what);
  std::abort();
}

size_t mutateWith(std::string (*mutate)(std::string_view, Choices &), uint8_t *data, size_t size,
                  size_t room, unsigned seed) try {
  Choices choices(seed);
  if (choices.below(8) == 0)
    return LLVMFuzzerMutate(data, size, room);
  auto *text = reinterpret_cast<char *>(data);
  return mutate({text, size}, choices).copy(text, room);
} catch (const Error &) {
  return LLVMFuzzerMutate(data, size, room);
}

} // namespace opweave::fuzz
