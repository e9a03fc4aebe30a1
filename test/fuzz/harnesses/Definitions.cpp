// A definitions file, or else a formula.
#include "opweave/Definitions/Definitions.h"
#include "Harness.h"

void opweave::fuzz::tryInput(std::string_view bytes) {
  if (bytes.find('{') == std::string_view::npos) {
    Formula::parse(bytes);
    return;
  }
  DialectDefinition dialect;
  dialect.extend(Json::parse(bytes));
  describeDialect(dialect);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  return opweave::fuzz::mutateWith(opweave::fuzz::mutateJson, data, size, room, seed);
}
