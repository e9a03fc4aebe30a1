#include "Harness.h"

void opweave::fuzz::tryInput(std::string_view bytes) { compileModel("model.onnx", bytes); }

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  return opweave::fuzz::mutateWith(opweave::fuzz::mutateOnnx, data, size, room, seed);
}
